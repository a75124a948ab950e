#pragma once

#include <unordered_set>
#include <vector>

#include "runtime/step.h"

namespace thaw::runtime {

/// Gives numbers to the symbols in a copy of a generic graph (generic_graph.h), and remembers what that has touched, so
/// that the same copy can take other numbers. Only the nodes that a symbol reaches are inferred and folded.
class Binding {
 public:
  /// `symbols` has matched the inputs. The graph must outlive the binding.
  Binding(Graph& graph, const std::vector<Type>& inputs, const SymbolValues& symbols);

  /// False where the graph has lost a node that other numbers would need.
  bool can_rebind() const { return can_rebind_; }

  /// Changes types and constants to what a new copy would get. Nothing else may have changed the graph. It returns
  /// false if a new copy would have other nodes; then, or if it throws, the graph is of no further use.
  bool rebind(const std::vector<Type>& inputs, const SymbolValues& symbols);

  /// The nodes whose inputs, results or regions `rebind` changes, in the graph's order.
  const std::vector<VaryingNode>& varying() const { return varying_; }

 private:
  class Binder;

  /// A constant of the graph or of a region that follows from the sizes.
  struct Derived {
    Graph* graph;
    Graph::Position constant;
    /// In `folded_`.
    const Value* source;
  };

  bool fold_again(const SymbolValues& symbols);
  void find_lookalikes();
  bool infer_again(size_t index);

  Graph& graph_;
  /// The nodes that were folded away. Its inputs are the other constants that they read.
  Graph folded_;
  std::vector<Derived> derived_;
  std::vector<VaryingNode> varying_;
  /// For each varying node, the place of an earlier one whose types it may take. The first `rebind` finds them.
  std::vector<std::optional<size_t>> lookalikes_;
  /// Results of varying nodes that kept their generic type, so that their readers were left alone.
  std::unordered_set<const Value*> steady_;
  bool can_rebind_ = true;
};

}  // namespace thaw::runtime
