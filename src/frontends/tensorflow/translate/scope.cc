#include "frontends/tensorflow/translate/scope.h"

#include <algorithm>
#include <utility>

#include "core/spending.h"
#include "frontends/tensorflow/control_flow/recover.h"
#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/attribute_check.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

/// For a node that cannot be translated, and the variable that it is given at an input.
bool may_write(const Body& body, const BodyNode& node, size_t input, const Variable& variable) {
  if (!variable.is(Variable::Kind::Reference)) return !variable.is(Variable::Kind::Table);
  const BodyNode& producer = body.nodes[node.inputs[input].node];
  if (producer.op == "Identity" && !producer.attrs->has(kPassesReference)) return false;
  return input == 0 || node.op.find("Apply") != std::string::npos;  // An optimizer also writes its slots.
}

}  // namespace

const Body& Translation::body_of(const FunctionRef& function) {
  if (function.body) return *function.body;
  if (const auto known = functions_.find(function.name); known != functions_.end()) return known->second;
  const auto found = source_.library.find(function.name);
  require(found != source_.library.end(), "the function '{}' is not in the file", function.name);
  return functions_[function.name] = recover_control_flow(cut_function(source_, found->second));
}

const Obstacle* Translation::join(const Symbols& symbols) {
  std::vector<const Obstacle*> causes;
  for (const Symbol& symbol : symbols) {
    if (symbol.obstacle && (causes.empty() || causes.back() != symbol.obstacle)) causes.push_back(symbol.obstacle);
  }
  if (causes.size() > 1) return add({.causes = std::move(causes)});
  return causes.empty() ? nullptr : causes[0];
}

Variable& Translation::declare(const Variable& variable) {
  return variables_.try_emplace(variable.id, variable).first->second;
}

const Tensor& Translation::initial_value(Variable& variable) {
  require(!variable.is(Variable::Kind::Table), "it is a table, and no tensor");
  require(!variable.is(Variable::Kind::TensorArray), "the array is used outside the branch or the loop that makes it");
  if (variable.initial.has_value()) return variable.initial;
  const Tensor value = is_loading() ? loader_.saved_value(variable) : loader_.loaded_value(variable);
  require(value.dtype() == variable.dtype && compatible(variable.shape, value.shape()),
          "the variable '{}' is {}, but the checkpoint holds {}", variable.id.name,
          Type::of(variable.dtype, variable.shape), value);
  return variable.initial = value;
}

void Translation::note_written(Variable& variable) {
  if (variable.place) return;
  variable.place = written_.size();
  written_.push_back(&variable);
}

std::string Translation::unique_name(const std::string& node) const {
  std::string name;
  for (const Call& call : calls) {
    if (!call.function.empty()) name += text("{}/{}/", call.caller, call.function);
  }
  return name + node;
}

Symbol Scope::read(Variable& variable) {
  if (variable.place && *variable.place < state.size()) return state[*variable.place];
  try {
    return {builder_.constant(translation_.initial_value(variable))};
  } catch (const Error& error) {
    return {.obstacle = translation_.add({variable.node, "_Variable", error.what()})};
  }
}

void Scope::write(Variable& variable, Symbol value) {
  translation_.note_written(variable);
  if (*variable.place < state.size()) state[*variable.place] = value;
}

/// A node's outputs, or the obstacle that stands for however many it has.
struct Scope::Outcome {
  Symbols outputs;
  const Obstacle* obstacle = nullptr;
  Attrs::Names asked_attributes;
  /// Whether the obstacle is the node's own.
  bool has_failed = false;
  /// Its place in the trace.
  std::optional<size_t> traced;
};

Symbols Scope::translate(const Body& body, const Symbols& arguments) {
  constexpr int64_t kEdgesAsCostlyAsNode = 8;
  const Nesting nesting;
  count_nodes(std::ssize(body.nodes));
  const std::string caller = builder_.name();
  std::vector<Outcome> outcomes;
  outcomes.reserve(body.nodes.size());
  const auto symbols_at = [&](const std::vector<Edge>& edges) {
    Symbols symbols;
    for (const Edge& edge : edges) {
      const Outcome& outcome = outcomes[edge.node];
      const BodyNode& node = body.nodes[edge.node];
      if (edge.port < outcome.outputs.size()) {
        symbols.push_back(outcome.outputs[edge.port]);
      } else {
        const Obstacle missing{node.name, node.op, text("it has no output {}", edge.port)};
        symbols.push_back({.obstacle = outcome.obstacle ? outcome.obstacle : translation_.add(missing)});
      }
      if (outcome.traced) symbols.back().origin = {*outcome.traced, edge.port};
    }
    return symbols;
  };
  for (const BodyNode& node : body.nodes) {
    throw_if_stopped();
    builder_.set_name(node.name);
    if (node.op == BodyNode::kArgument && node.attrs->has("index") &&
        static_cast<size_t>(node.attrs->integer("index")) < arguments.size()) {
      outcomes.push_back({{arguments.at(node.attrs->integer("index"))}});
    } else {
      const Symbols inputs = symbols_at(node.inputs);
      const Outcome& outcome = outcomes.emplace_back(translate_and_trace(node, inputs));
      for (size_t i = 0; outcome.has_failed && i < inputs.size(); ++i) {
        if (inputs[i].variable && may_write(body, node, i, *inputs[i].variable))
          write(*inputs[i].variable, {.obstacle = outcome.obstacle});
      }
      count_nodes((std::ssize(node.inputs) + std::ssize(outcomes.back().outputs)) / kEdgesAsCostlyAsNode);
    }
  }
  builder_.set_name(caller);

  return symbols_at(body.results);
}

Scope::Outcome Scope::translate_and_trace(const BodyNode& node, const Symbols& inputs) {
  if (!tracer) return translate(node, inputs);
  tracer->enter(node);
  Outcome outcome = translate(node, inputs);
  outcome.traced = tracer->leave(inputs, outcome.outputs, outcome.obstacle, outcome.asked_attributes);
  return outcome;
}

Scope::Outcome Scope::translate(const BodyNode& node, const Symbols& inputs) {
  const Table::Entry* entry = find_translator(node.op, translation_);
  Symbols symbols = inputs;
  if (entry && !entry->takes_symbols) {
    for (Symbol& symbol : symbols) symbol = resolve(symbol);
    if (const Obstacle* obstacle = translation_.join(symbols)) return {.obstacle = obstacle};
  }
  Obstacle failure{node.name, node.op};
  try {
    Context context(*this, node, symbols);
    if (entry) {
      Symbols outputs = entry->translator(context).symbols;
      if (entry->is_builtin) check_unread_attributes(context, outputs);
      return {std::move(outputs), nullptr, std::move(context).asked_attributes()};
    }
  } catch (const Error& error) {
    failure.reason = error.what();
  }
  if (const Obstacle* earlier = translation_.join(symbols)) failure.causes = {earlier};
  return {.obstacle = translation_.add(std::move(failure)), .has_failed = true};
}

}  // namespace thaw::tf
