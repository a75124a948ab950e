#include "frontends/tensorflow/control_flow/loop_halves.h"

#include <algorithm>
#include <map>

namespace thaw::tf {
namespace {

std::vector<size_t> sources_of(const BodyNode& node) {
  std::vector<size_t> sources = node.controls;
  for (const Edge& input : node.inputs) sources.push_back(input.node);
  return sources;
}

/// For a sorted body: the nodes that `last` needs, other than arguments, constants and copies of them.
std::vector<bool> work_before(const Body& body, size_t last) {
  std::vector<bool> is_work(body.nodes.size());
  for (size_t i = 0; i <= last; ++i) {
    const BodyNode& node = body.nodes[i];
    const bool computes = node.op != BodyNode::kArgument && node.op != "Const" && node.op != "Identity";
    is_work[i] = computes || std::ranges::any_of(sources_of(node), [&](size_t source) { return is_work[source]; });
  }
  return is_work;
}

}  // namespace

LoopHalves split_loop(Body nodes, Edge predicate, std::vector<Edge> next_values) {
  const size_t value_count = next_values.size();
  nodes.results = std::move(next_values);
  nodes.required = {predicate.node};  // Sorting puts it, and all that it needs, first.
  Body body = sorted(std::move(nodes));
  const size_t last_of_condition = body.required[0];
  body.required.clear();
  Body condition{.nodes = body.nodes, .results = {{last_of_condition, predicate.port}}};
  const std::vector<bool> is_in_condition = work_before(body, last_of_condition);

  // What the body reads of the condition becomes a result of the one, and an argument of the other.
  const size_t first_new_node = body.nodes.size();
  std::map<Edge, size_t> arguments;
  const auto redirect = [&](Edge& edge) {
    if (!is_in_condition[edge.node]) return;
    const auto [argument, is_new] = arguments.try_emplace(edge, first_new_node + arguments.size());
    if (is_new) condition.results.push_back(edge);
    edge = {argument->second, 0};
  };
  for (size_t i = last_of_condition + 1; i < body.nodes.size(); ++i) {
    std::ranges::for_each(body.nodes[i].inputs, redirect);
    std::erase_if(body.nodes[i].controls, [&](size_t control) { return is_in_condition[control]; });
  }
  std::ranges::for_each(body.results, redirect);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = condition.nodes[condition.results[i + 1].node].name;
    body.nodes.push_back(BodyNode::argument(name, value_count + i));
  }
  return {sorted(std::move(condition)), sorted(std::move(body))};
}

}  // namespace thaw::tf
