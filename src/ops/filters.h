#pragma once

#include "core/tensor.h"

// Tells designed weights, such as a box filter or Sobel's, from trained ones. A model may count on their exact sums.
namespace thaw::ops {

/// Whether float32 weights are small whole numbers, or those over one power of two. They sum whole numbers exactly.
bool has_whole_weights(const Tensor& weights);

/// Whether they are that, or each output channel, along the last axis, repeats a few magnitudes of any scale.
bool is_designed_filter(const Tensor& weights);

}  // namespace thaw::ops
