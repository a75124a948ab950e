#include "frontends/tensorflow/cut/body.h"

#include <limits>

namespace thaw::tf {
namespace {

template <class T>
BodyNode node_with(std::string name, std::string_view op, const char* key, T value) {
  auto attrs = std::make_shared<Attrs>();
  attrs->set_one(key, std::move(value));
  return {std::move(name), std::string(op), std::move(attrs)};
}

constexpr size_t kUnseen = std::numeric_limits<size_t>::max();
constexpr size_t kOpen = kUnseen - 1;

/// The new position of each node, by a depth-first walk with a stack of its own, as graphs are deep.
std::vector<size_t> positions_of(const Body& body, size_t& count) {
  std::vector<size_t> roots = body.required;
  for (const Edge& result : body.results) roots.push_back(result.node);
  std::vector<size_t> positions(body.nodes.size(), kUnseen);
  std::vector<std::pair<size_t, size_t>> stack;  // A node, and how many of its inputs are done.
  const auto open = [&](size_t index) {
    require(positions[index] != kOpen, "the graph has a cycle: node '{}' depends on itself", body.nodes[index].name);
    if (positions[index] != kUnseen) return;
    positions[index] = kOpen;
    stack.emplace_back(index, 0);
  };
  for (size_t root = 0; root < roots.size(); ++root) {
    for (open(roots[root]); !stack.empty();) {
      const BodyNode& node = body.nodes[stack.back().first];
      const size_t done = stack.back().second++;
      if (done < node.controls.size()) {
        open(node.controls[done]);
      } else if (done < node.controls.size() + node.inputs.size()) {
        const size_t input = node.inputs[done - node.controls.size()].node;
        is_next_iteration(body.nodes[input]) ? roots.push_back(input) : open(input);
      } else {
        positions[stack.back().first] = count++;
        stack.pop_back();
      }
    }
  }
  return positions;
}

}  // namespace

BodyNode BodyNode::argument(std::string name, size_t index) {
  return node_with<int64_t>(std::move(name), kArgument, "index", static_cast<int64_t>(index));
}

BodyNode BodyNode::constant(std::string name, Tensor value) {
  return node_with<StoredTensor>(std::move(name), "Const", "value", std::move(value));
}

BodyNode BodyNode::refusal(std::string name, std::string reason) {
  return node_with(std::move(name), "_Refusal", "reason", std::move(reason));
}

Body sorted(Body body) {
  size_t count = 0;
  const std::vector<size_t> positions = positions_of(body, count);
  std::vector<BodyNode> nodes(count);
  for (size_t index = 0; index < positions.size(); ++index) {
    if (positions[index] == kUnseen) continue;
    BodyNode& node = nodes[positions[index]] = std::move(body.nodes[index]);
    for (Edge& input : node.inputs) input.node = positions[input.node];
    for (size_t& control : node.controls) control = positions[control];
  }
  body.nodes = std::move(nodes);
  for (Edge& result : body.results) result.node = positions[result.node];
  for (size_t& index : body.required) index = positions[index];
  return body;
}

Edge skip_identities(const Body& body, Edge edge) {
  while (body.nodes[edge.node].op == "Identity" && !body.nodes[edge.node].inputs.empty())
    edge = body.nodes[edge.node].inputs[0];
  return edge;
}

}  // namespace thaw::tf
