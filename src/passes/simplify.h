#pragma once

#include "graph/graph.h"

namespace thaw::passes {

/// Rewrites a portable graph into a smaller one that computes the same. Its inputs and outputs keep their order.
void simplify(Graph& graph);

}  // namespace thaw::passes
