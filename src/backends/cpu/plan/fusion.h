#pragma once

#include "graph/graph.h"

namespace thaw::cpu {

/// Whether this is a Conv or a ConvTranspose of a kind that the CPU's operators take.
bool has_operator(const Op& op);

/// Rewrites a portable graph in terms of the shared fused ops and the CPU's own, wherever they apply.
void fuse(Graph& graph, int threads);

}  // namespace thaw::cpu
