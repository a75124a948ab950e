#pragma once

#include "graph/graph.h"

namespace thaw {

/// Throws unless every value is defined in its own graph before it is read, and knows its readers.
void verify(const Graph& graph);

}  // namespace thaw
