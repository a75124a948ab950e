#pragma once

#include "graph/graph.h"

namespace thaw::exporting {

/// Runs each loop whose inputs are all constant, and writes its results in its place. OpenVINO would run it while it
/// reads the file, with code that fails on an inner loop that never starts and on sizes that change.
void fold_constant_loops(Graph& graph);

}  // namespace thaw::exporting
