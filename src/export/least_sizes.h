// On a picture that is smaller than a window, TensorFlow gives an empty result. A runtime may make up a pixel, or leave
// the last run's results, so each file is made to refuse such a picture.

#pragma once

#include "graph/graph.h"

namespace thaw::exporting {

/// For each axis of an input of a lowered graph, the least size that leaves its windows room. It is 0 where the size is
/// fixed, or any will do.
Ints least_sizes(const Type& input, const Graph& graph);

/// The same where an unpadded pool needs more than one pixel, and else nothing. A convolution fails by itself.
std::optional<Ints> least_sizes_for_pools(const Type& input, const Graph& graph);

}  // namespace thaw::exporting
