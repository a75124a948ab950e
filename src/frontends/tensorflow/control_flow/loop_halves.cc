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

LoopHalves split_loop(Body nodes, Edge condition, std::vector<Edge> next_values) {
  const size_t value_count = next_values.size();
  nodes.results = std::move(next_values);
  nodes.required = {condition.node};  // Sorting puts it, and all that it needs, first.
  Body step = sorted(std::move(nodes));
  Body test{.nodes = step.nodes, .results = {{step.required[0], condition.port}}};
  const std::vector<bool> is_in_test = work_before(step, step.required[0]);

  std::map<Edge, size_t> arguments;
  const auto redirect = [&](Edge& edge) {
    if (!is_in_test[edge.node]) return;
    const auto [argument, is_new] = arguments.try_emplace(edge, is_in_test.size() + arguments.size());
    if (is_new) test.results.push_back(edge);
    edge = {argument->second, 0};
  };
  for (size_t i = step.required[0] + 1; i < step.nodes.size(); ++i) {
    std::ranges::for_each(step.nodes[i].inputs, redirect);
    std::erase_if(step.nodes[i].controls, [&](size_t control) { return is_in_test[control]; });
  }
  std::ranges::for_each(step.results, redirect);
  for (size_t i = 1; i < test.results.size(); ++i)
    step.nodes.push_back(BodyNode::argument(test.nodes[test.results[i].node].name, value_count + i - 1));
  step.required.clear();
  return {sorted(std::move(test)), sorted(std::move(step))};
}

}  // namespace thaw::tf
