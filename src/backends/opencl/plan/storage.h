#pragma once

#include <unordered_set>

#include "graph/graph.h"

namespace thaw::opencl {

/// The value whose memory this one is a view of, or else itself.
const Value* origin_of(const Value* value);

/// The origins in a segment's body that stay in float32 when the others are stored as halves.
std::unordered_set<const Value*> precise_values(const Graph& body);

}  // namespace thaw::opencl
