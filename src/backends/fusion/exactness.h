#pragma once

#include <unordered_set>

#include "graph/graph.h"

namespace thaw::fusion {

/// Filters by the address of their weights, which stays the same when a rewrite copies a node or a region.
using Filters = std::unordered_set<const void*>;

/// The constant filters of a portable graph that Winograd's method may apply. It rounds where a direct sum is exact,
/// and a zero beside other numbers does not stay zero. That shows with a designed filter, and wherever the result
/// reaches a comparison or another discontinuity before the next trained layer.
Filters filters_that_may_round(const Graph& graph);

}  // namespace thaw::fusion
