#pragma once

#include <string_view>

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

/// The attribute that marks a TensorArrayV3 node. Files cannot set it.
constexpr std::string_view kUnthreaded = "_unthreaded";

/// A TensorArray changes in place, and its ops hand a "flow" on only to order themselves. Where one flow is threaded
/// through all the writes, and nothing else orders them, that flow can stand for the array's content. This marks the
/// other arrays, which are then kept as variables.
void mark_unthreaded_tensor_arrays(Body& body);

}  // namespace thaw::tf
