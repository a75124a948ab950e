#pragma once

#include <string>

#include "graph/graph.h"

namespace thaw {

/// One line a node, with small constants written where they are read:
///
///     %0 = Conv<strides=[2,2]>(x, float32[3,3,3,8]) : float32[?,112,112,8]
///     return %0
std::string to_string(const Graph& graph);

/// The same without types, and with "; " between the lines: what a test compares.
std::string outline(const Graph& graph);

}  // namespace thaw
