#include "frontends/tensorflow/import.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {
namespace {

/// One attempt to translate a cut.
class Attempt {
 public:
  Attempt(Translation& translation, const Endpoints& endpoints, const frontends::ImportRequest& request)
      : translation_(translation), endpoints_(endpoints), request_(request), scope_(translation, *imported_.graph) {}

  /// False if it met a written variable that it had taken for a constant until then.
  bool translate(const Body& body) {
    Bindings feeds = add_feeds();
    if (request_.trace) scope_.tracer.emplace(*request_.trace).add_feeds(endpoints_.feeds, feeds);
    add_state(feeds);
    Bindings arguments;
    for (size_t i = 0; i < feeds.size(); ++i) {
      if (endpoints_.feeds[i].site == 0) arguments.push_back(feeds[i]);
    }
    scope_.fetched.resize(endpoints_.fetches.size());
    const Bindings outer_results = scope_.translate(body, arguments);
    if (!scope_.knows_all_state()) return false;

    auto outer_result = outer_results.begin();
    for (size_t i = 0; i < endpoints_.fetches.size(); ++i) {
      const Endpoint& fetch = endpoints_.fetches[i];
      const std::optional<Binding> result = fetch.site == 0 ? *outer_result++ : scope_.fetched[i];
      require(result.has_value(), ErrorKind::BadInput,
              "'{}' cannot be fetched: it lies in a branch or a loop, or in a call that is not made", fetch.name);
      results_.push_back(*result);
    }
    if (request_.trace) scope_.tracer->mark_fetches(results_);
    return true;
  }

  frontends::Imported finish() && {
    for (Binding& result : results_) result = scope_.resolve(result);
    add_written_variables();
    if (const Obstacle* obstacle = translation_.join(results_)) throw explain(*obstacle);
    Values outputs;
    for (const Binding& result : results_) outputs.push_back(result.value);
    imported_.graph->set_outputs(outputs);
    for (size_t i = 0; i < endpoints_.fetches.size(); ++i) {
      imported_.outputs.push_back(endpoints_.fetches[i].name);
      require(!outputs[i]->type.list, ErrorKind::BadInput, "'{}' is a list, which cannot be fetched",
              imported_.outputs[i]);
    }
    if (std::ranges::any_of(endpoints_.feeds, &Feed::site)) drop_checks_of_unneeded_inputs();
    add_read_variables();
    return std::move(imported_);
  }

 private:
  Bindings add_feeds() {
    Bindings bindings;
    for (const Feed& feed : endpoints_.feeds) {
      try {
        bindings.push_back({imported_.graph->add_input(feed.name, feed_type(translation_.source(), feed))});
        imported_.inputs.push_back({feed.name, feed.spellings});
        if (!feed.is_named) unnamed_inputs_.push_back(bindings.back().value);
      } catch (const Error& error) {
        require(!feed.is_named, error.kind(), "cannot feed '{}': {}", feed.name, error.what());
        bindings.push_back({.obstacle = translation_.add(Obstacle::of(feed.node->name, feed.node->op, error))});
      }
    }
    return bindings;
  }

  void add_state(const Bindings& feeds) {
    for (Variable* variable : translation_.written()) {
      Binding value = variable->feed ? feeds[*variable->feed] : scope_.read(*variable);
      if (!variable->feed && (value.value || request_.changed_variables.contains(variable->id.key())))
        value = {imported_.graph->add_input(variable->id.name, Type::of(variable->dtype, variable->shape))};
      scope_.state.push_back(value);
    }
    first_state_ = scope_.state;
  }

  void add_written_variables() {
    for (size_t i = 0; i < first_state_.size(); ++i) {
      const Variable& variable = *translation_.written()[i];
      const Binding& last = scope_.state[i];
      if (last.value == first_state_[i].value && last.obstacle == first_state_[i].obstacle) continue;
      // One that starts with no value only passes a tensor on within a run, unless another cut may come to read it.
      const bool is_for_others = request_.weights && last.value && !variable.is(Variable::Kind::TensorArray);
      if (!first_state_[i].value && !is_for_others) continue;
      results_.push_back(last);
      imported_.variables.written.push_back(variable.id.key());
    }
  }

  void add_read_variables() {
    imported_.graph->collect_garbage();
    std::vector<bool> is_unread(imported_.inputs.size());
    for (size_t i = 0; i < first_state_.size(); ++i) {
      const Variable& variable = *translation_.written()[i];
      if (variable.feed || !first_state_[i].value) continue;
      is_unread.push_back(first_state_[i].value->uses().empty());
      if (is_unread.back()) continue;
      imported_.variables.read.push_back(variable.id.key());
      imported_.variables.initial.push_back(variable.initial);
    }
    imported_.graph->remove_inputs(is_unread);
    imported_.variables.constant = translation_.constant_variables();
  }

  /// A function runs all its assertions, also those on the inputs of a part that a feed has cut off.
  void drop_checks_of_unneeded_inputs() {
    std::list<Node>& nodes = imported_.graph->nodes();
    std::unordered_set<const Node*> needed;
    for (const Value* output : imported_.graph->outputs()) needed.insert(&output->producer());
    for (const Node& node : std::views::reverse(nodes)) {
      if (!needed.contains(&node)) continue;
      for (const Value* input : node.inputs()) needed.insert(&input->producer());
    }
    std::unordered_set<const Node*> cut_off;
    for (const Value* input : unnamed_inputs_) {
      if (!needed.contains(&input->producer())) cut_off.insert(&input->producer());
    }
    for (const Node& node : nodes) {
      if (std::ranges::any_of(node.inputs(), [&](const Value* input) { return cut_off.contains(&input->producer()); }))
        cut_off.insert(&node);
    }
    for (Node& node : std::views::reverse(nodes)) {
      if (cut_off.contains(&node)) Graph::erase(node);
    }
  }

  Translation& translation_;
  const Endpoints& endpoints_;
  const frontends::ImportRequest& request_;
  frontends::Imported imported_{std::make_unique<Graph>()};
  Scope scope_;
  Values unnamed_inputs_;
  Bindings first_state_;
  Bindings results_;
};

}  // namespace

frontends::Imported import_model(const Source& source, const Endpoints& endpoints,
                                 const frontends::ImportRequest& request) {
  const InnerCuts cuts(source, endpoints);
  Loader loader(source, request);
  Translation translation(source, request, loader, &cuts);
  for (size_t i = 0; i < endpoints.feeds.size(); ++i) {
    if (endpoints.feeds[i].site != 0) translation.declare_feed(i);
  }
  for (;;) {
    Attempt attempt(translation, endpoints, request);
    if (attempt.translate(cuts.outer_body())) return std::move(attempt).finish();
  }
}

}  // namespace thaw::tf
