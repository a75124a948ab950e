#pragma once

#include "graph/graph.h"

namespace thaw::cpu {

/// The fusions that suit any machine, into Layer, Pointwise and LayerNorm. The OpenCL backend starts from them too.
void fuse_layers(Graph& graph);

/// Rewrites a portable graph in terms of the fused ops, wherever they apply.
void fuse(Graph& graph, int threads);

}  // namespace thaw::cpu
