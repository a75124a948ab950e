#pragma once

#include <algorithm>
#include <cstdint>

namespace thaw::cpu {

/// How the windows of a convolution or a pool slide along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// Before the input. What comes after follows from the rest.
  int64_t padding = 0;

  /// Where in the input a tap of an output's window falls.
  int64_t source(int64_t position, int64_t tap) const { return position * stride + tap * dilation - padding; }
  bool contains(int64_t place) const { return static_cast<uint64_t>(place) < static_cast<uint64_t>(input); }
  /// The size of the input with the padding that the windows reach.
  int64_t padded() const { return padding + std::max(input, source(output - 1, kernel - 1) + 1); }
  bool is_identity() const { return kernel == 1 && stride == 1 && padding == 0 && input == output; }
};

}  // namespace thaw::cpu
