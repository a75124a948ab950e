#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "frontends/tensorflow/formats/attrs.h"

namespace thaw::tf {

/// An output of a node of a Body.
struct Edge {
  size_t node = 0;
  size_t port = 0;

  auto operator<=>(const Edge&) const = default;
};

struct BodyNode {
  std::string name;
  std::string op;
  std::shared_ptr<const Attrs> attrs;
  std::vector<Edge> inputs;
  /// Nodes that run before this one.
  std::vector<size_t> controls;

  /// The op that stands for a function's argument or a feed.
  static constexpr std::string_view kArgument = "_Arg";
  static BodyNode argument(std::string name, size_t index);
  static BodyNode constant(std::string name, Tensor value);
  /// Stands for a tensor that cannot be had, for this reason.
  static BodyNode refusal(std::string name, std::string reason);
};

/// The nodes that some results need, with their names resolved: a cut graph or a function.
struct Body {
  std::vector<BodyNode> nodes;
  std::vector<Edge> results;
  /// Nodes that run even if no result needs them.
  std::vector<size_t> required;
};

inline bool is_next_iteration(const BodyNode& node) {
  return node.op == "NextIteration" || node.op == "RefNextIteration";
}

inline bool writes_variable(std::string_view op) {
  const bool scatters = op.starts_with("Scatter") && op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  const bool changes_table = op.starts_with("LookupTableInsert") || op.starts_with("LookupTableRemove");
  return scatters || changes_table || op.starts_with("ResourceScatter") || op.starts_with("Assign");
}

/// Keeps the needed nodes, each after those that it reads. Only a NextIteration may close a cycle.
Body sorted(Body body);

/// Follows an edge back through Identity nodes.
Edge skip_identities(const Body& body, Edge edge);

}  // namespace thaw::tf
