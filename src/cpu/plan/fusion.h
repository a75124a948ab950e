#pragma once

#include "graph/graph.h"

namespace thaw::cpu {

/// Rewrites a portable graph in terms of the fused ops, wherever they apply.
void fuse(Graph& graph, int threads);

}  // namespace thaw::cpu
