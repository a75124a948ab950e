#include "frontends/tensorflow/import.h"

#include "frontends/tensorflow/control_flow/recover.h"
#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {
namespace {

template <class Named>
std::vector<TensorName> tensors_of(const std::vector<Named>& endpoints) {
  std::vector<TensorName> tensors;
  tensors.reserve(endpoints.size());
  for (const Endpoint& endpoint : endpoints) tensors.push_back(endpoint.tensor);
  return tensors;
}

Symbols add_feeds(Translation& translation, const Endpoints& endpoints, const LoadOptions& options,
                  Imported& imported) {
  const NodeIndex index(translation.source().nodes);
  Symbols arguments;
  for (const Feed& feed : endpoints.feeds) {
    const SourceNode& producer = *index.find(feed.tensor.node);
    try {
      arguments.push_back(
          {imported.graph->add_input(feed.name, feed_type(translation.source(), producer, feed, options))});
      imported.feeds.push_back(feed);
    } catch (const Error& error) {
      require(!feed.is_named, "cannot feed '{}': {}", feed.name, error.what());
      arguments.push_back({.obstacle = translation.add({producer.name, producer.op, error.what()})});
    }
  }
  return arguments;
}

void add_state(Scope& scope, Imported& imported) {
  for (Variable* variable : scope.translation().written()) {
    Symbol value = scope.read(*variable);
    if (value.value) {
      imported.state.push_back(variable->initial);
      value.value = imported.graph->add_input(variable->id.name, Type::of(variable->dtype, variable->shape));
    }
    scope.state.push_back(value);
  }
}

}  // namespace

Imported import_model(const Source& source, const Endpoints& endpoints, const LoadOptions& options, Trace* trace) {
  const Body body = recover_control_flow(cut_graph(source, tensors_of(endpoints.feeds), tensors_of(endpoints.fetches)));
  Loader loader(source, options.custom_ops);
  Translation translation(source, options.custom_ops, loader, Translation::Program::Run);
  for (;;) {
    Imported imported{std::make_unique<Graph>()};
    Scope scope(translation, *imported.graph);
    Symbols arguments = add_feeds(translation, endpoints, options, imported);
    if (trace) scope.tracer.emplace(*trace).add_feeds(endpoints.feeds, arguments);
    add_state(scope, imported);
    Symbols results = scope.translate(body, arguments);
    if (scope.state.size() < translation.written().size()) continue;
    if (trace) scope.tracer->mark_fetches(results);

    for (Symbol& result : results) result = scope.resolve(result);
    for (Variable* variable : translation.written()) {
      // A variable with no initial value can still pass a tensor on within a run.
      if (variable->initial.has_value()) results.push_back(scope.read(*variable));
    }
    if (const Obstacle* obstacle = translation.join(results)) throw explain(*obstacle);
    Values outputs;
    for (const Symbol& result : results) outputs.push_back(result.value);
    imported.graph->set_outputs(outputs);
    for (size_t i = 0; i < endpoints.fetches.size(); ++i) {
      imported.fetches.push_back(endpoints.fetches[i].name);
      require(!outputs[i]->type.list, "'{}' is a list, which cannot be fetched", imported.fetches[i]);
    }
    return imported;
  }
}

}  // namespace thaw::tf
