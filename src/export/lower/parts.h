// Replaces values that no format has, such as complex tensors, by several plain tensors each.

#pragma once

#include "export/lower/rules.h"

namespace thaw::exporting {

/// For each input or output of a node, the tensors that stand for it. A value that stays whole has one.
using Parts = std::vector<Exprs>;

struct Splitting {
  /// The types of a value's parts, or none if it stays whole.
  std::function<OutputTypes(const Value&)> types_of;
  /// Builds a node that reads or gives a split value, other than an If or a While. It throws where it cannot.
  std::function<Parts(const Node&, const Parts&, Builder&)> build;
};

/// A copy of the graph in which branches and loops carry the parts. The graph's own ends must stay whole.
std::unique_ptr<Graph> split_values(const Graph& graph, const Splitting& splitting);

/// A list whose elements may differ in shape, though not in rank. This is its Splitting.
OutputTypes ragged_list_types(DType dtype, int64_t rank);
Parts build_on_ragged_list(const Node& node, const Parts& in, int64_t rank);

}  // namespace thaw::exporting
