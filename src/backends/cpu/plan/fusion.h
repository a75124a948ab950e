#pragma once

#include "graph/graph.h"

namespace thaw::cpu {

/// Whether this is a Conv or a ConvTranspose of a kind that the CPU's operators take.
bool has_operator(const Op& op);

/// Rewrites a portable graph in terms of the shared fused ops, wherever they apply.
void fuse_shared_ops(Graph& graph);
/// Then makes the CPU's own fused ops, where the sizes say that they pay. Returns whether it has made any.
bool fuse_blocks(Graph& graph, int threads);

}  // namespace thaw::cpu
