#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "graph/builder.h"

namespace thaw {

/// The builder that a pattern gets. New nodes go just before the matched one, and take its name.
class Rewriter : public Builder {
 public:
  Rewriter(Graph& graph, Graph::Position matched);

  /// The readers of `node` read `values` instead; it goes, with all that only it needed. Returns true, for
  /// `return rewriter.replace(...)`.
  static bool replace(Node& node, const Values& values);
  static bool replace(Node& node, Value* value) { return replace(node, Values{value}); }
};

/// A rewrite of the nodes that end in one node. It changes nothing until it has matched, and says whether it did.
struct Pattern {
  std::string_view name;
  std::function<bool(Node&, Rewriter&)> apply;
};

/// Sweeps over the graph and its regions until nothing changes. At each node it refreshes the types, folds constants,
/// eliminates common subexpressions, and then tries the patterns in order.
void rewrite(Graph& graph, std::span<const Pattern> patterns);

}  // namespace thaw
