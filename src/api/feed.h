#pragma once

#include <string_view>

#include "thaw/model.h"

namespace thaw {

/// The tensor as this input takes it. float64 is rounded for a float32 input, and integers are cast where no value
/// changes; any other dtype, or a shape that does not fit, is refused. `source` says where the tensor came from.
Tensor fit_feed(const TensorInfo& input, const Tensor& tensor, std::string_view source);

/// For a run whose channels did not fit: a line on a picture that was fed channels-first to an input of open shape.
std::string layout_advice(const Tensors& feeds);

}  // namespace thaw
