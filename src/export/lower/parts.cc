#include "export/lower/parts.h"

#include <unordered_map>

#include "ops/control.h"

namespace thaw::exporting {
namespace {

/// Copies one graph or region.
class Splitter {
 public:
  Splitter(const Splitting& splitting, Graph& copy) : splitting_(splitting), builder_(copy) {}

  void copy(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      for (const Type& type : types_of(*input))
        parts_[input].emplace_back(builder_, builder_.graph().add_input(input->producer().name(), type));
    }
    for (const Node& node : graph.nodes()) {
      if (node.is_erased()) continue;
      builder_.set_provenance(node.provenance());
      const auto is_split = [&](const Value* value) { return !splitting_.types_of(*value).empty(); };
      const bool is_built =
          node.regions().empty() && std::ranges::any_of(ops::joined(node.inputs(), node.outputs()), is_split);
      is_built ? build(node) : copy(node);
    }
    builder_.graph().set_outputs(flattened(graph.outputs()));
  }

 private:
  OutputTypes types_of(const Value& value) const {
    const OutputTypes types = splitting_.types_of(value);
    return types.empty() ? OutputTypes{value.type} : types;
  }

  Values flattened(const Values& values) const {
    Values all;
    for (const Value* value : values) all = ops::joined(std::move(all), values_of(parts_.at(value)));
    return all;
  }

  void copy(const Node& node) {
    Regions regions;
    for (const auto& region : node.regions()) regions.push_back(split_values(*region, splitting_));
    OutputTypes types;
    for (const Value* output : node.outputs()) types = ops::joined(std::move(types), types_of(*output));
    Graph& graph = builder_.graph();
    const Node& twin = graph.insert(graph.nodes().end(), node.op(), node.provenance(), flattened(node.inputs()), types,
                                    std::move(regions));
    size_t next = 0;
    for (const Value* output : node.outputs()) {
      for (size_t left = types_of(*output).size(); left > 0; --left)
        parts_[output].emplace_back(builder_, twin.output(next++));
    }
  }

  // A node that cannot be built leaves a Refusal, which is listed with all else that stands in the way.
  void build(const Node& node) {
    Parts inputs;
    for (const Value* input : node.inputs()) inputs.push_back(parts_.at(input));
    try {
      if (const auto* refusal = node.as<ops::Refusal>()) throw Error(refusal->error);
      const auto has_rank = [](const Value* value) { return value->type.has_rank(); };
      require(std::ranges::all_of(flattened(node.inputs()), has_rank), "the rank of its input is not known");
      const Parts results = splitting_.build(node, inputs, builder_);
      for (size_t i = 0; i < results.size(); ++i) parts_[node.output(i)] = results[i];
    } catch (const Error& error) {
      rethrow_if_exhausted(error);
      for (const Value* output : node.outputs()) {
        for (const Type& type : types_of(*output))
          parts_[output].emplace_back(builder_, builder_.emit(ops::Refusal{error, type}, {}));
      }
    }
  }

  const Splitting& splitting_;
  Builder builder_;
  std::unordered_map<const Value*, Exprs> parts_;
};

}  // namespace

std::unique_ptr<Graph> split_values(const Graph& graph, const Splitting& splitting) {
  auto copy = std::make_unique<Graph>();
  Splitter(splitting, *copy).copy(graph);
  return copy;
}

}  // namespace thaw::exporting
