#pragma once

#include "graph/rewriter.h"

namespace thaw {

/// Applies patterns to a graph and its regions until none fires. Unlike `rewrite` it infers no types again, folds
/// nothing and merges nothing, so it is many times cheaper. It suits patterns that fuse a few nodes into one of the
/// same type, in a graph whose types are fresh. Returns whether any has fired.
bool quick_rewrite(Graph& graph, std::span<const Pattern> patterns);

}  // namespace thaw
