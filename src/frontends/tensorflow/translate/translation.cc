#include "frontends/tensorflow/translate/translation.h"

#include "frontends/tensorflow/control_flow/recover.h"
#include "frontends/tensorflow/loading/loader.h"

namespace thaw::tf {
namespace {

Variable::Id id_of_feed(size_t feed) { return {.kind = Variable::Kind::Feed, .name = std::to_string(feed)}; }

}  // namespace

const Body& Translation::body_of(const FunctionRef& function) {
  if (function.body) return *function.body;
  if (const auto known = functions_.find(function.name); known != functions_.end()) return known->second;
  const auto found = source_.library.find(function.name);
  require(found != source_.library.end(), "the function '{}' is not in the file", function.name);
  return functions_[function.name] = recover_control_flow(
             cut_function(source_, found->second, found->second.results, required_nodes(found->second)));
}

const Obstacle* Translation::join(const Bindings& bindings) {
  std::vector<const Obstacle*> causes;
  for (const Binding& binding : bindings) {
    if (binding.obstacle && (causes.empty() || causes.back() != binding.obstacle)) causes.push_back(binding.obstacle);
  }
  if (causes.size() > 1) return add({.causes = std::move(causes)});
  return causes.empty() ? nullptr : causes[0];
}

Variable& Translation::declare(const Variable& variable) {
  Variable& known = variables_.try_emplace(variable.id, variable).first->second;
  if (!is_loading() && request_.changed_variables.contains(known.id.key())) note_written(known);
  return known;
}

const Tensor& Translation::initial_value(Variable& variable) {
  require(!variable.is(Variable::Kind::Table), "it is a table, and no tensor");
  require(!variable.is(Variable::Kind::TensorArray), "the array is used outside the branch or the loop that makes it");
  if (variable.initial.has_value()) return variable.initial;
  const Tensor value = is_loading() ? loader_.saved_value(variable) : loader_.loaded_value(variable);
  require(value.dtype() == variable.dtype && compatible(variable.shape, value.shape()),
          "the variable '{}' is {}, but the checkpoint holds {}", variable.id.name,
          Type::of(variable.dtype, variable.shape), value);
  return variable.initial = shared(value);
}

void Translation::note_written(Variable& variable) {
  if (variable.place) return;
  variable.place = written_.size();
  written_.push_back(&variable);
}

void Translation::declare_feed(size_t feed) {
  const Variable::Id id = id_of_feed(feed);
  note_written(variables_[id] = {.id = id, .feed = feed});
}

size_t Translation::place_of_feed(size_t feed) const { return *variables_.at(id_of_feed(feed)).place; }

std::vector<std::string> Translation::constant_variables() const {
  std::vector<std::string> keys;
  for (const auto& [id, variable] : variables_) {
    if (variable.initial.has_value() && !variable.place) keys.push_back(id.key());
  }
  return keys;
}

std::optional<size_t> Translation::site() const {
  if (is_loading()) return std::nullopt;
  return calls.empty() ? 0 : calls.back().site;
}

Translation::Call Translation::call_of(const FunctionRef& function, const std::string& caller) const {
  const bool stays = function.body || !site();
  return {function.name, caller, stays ? site() : cuts_->calls().site_of(caller, function.name)};
}

const Body& Translation::body_of_call(const FunctionRef& function) {
  const Body* cut = !function.body && site() ? cuts_->body_at(*site()) : nullptr;
  return cut ? *cut : body_of(function);
}

const std::string& Translation::printed_name(const BodyNode& node) const {
  return site() ? cuts_->calls().printed_name(*site(), node.name) : node.name;
}

const InnerCuts::Ports* Translation::endpoints_at(const BodyNode& node) const {
  return site() ? cuts_->ports_of(*site(), node) : nullptr;
}

std::string Translation::unique_name(const std::string& node) const {
  std::string name;
  for (const Call& call : calls) {
    if (!call.function.empty()) name += text("{}/{}/", call.caller, call.function);
  }
  return name + node;
}

}  // namespace thaw::tf
