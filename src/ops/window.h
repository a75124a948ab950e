#pragma once

#include <string>

#include "graph/dim.h"

namespace thaw::ops {

/// How a convolution or a pool slides over the spatial axes. Each vector has one entry an axis.
struct Window {
  Ints strides;
  Ints dilations;
  /// TensorFlow's SAME: as much padding as gives ceil(input / stride) outputs, with the odd one after.
  bool same = false;
  /// The padding where it is not SAME. VALID is all zeros.
  Ints before;
  Ints after;

  /// Stride 1, no dilation, no padding.
  static Window plain(int64_t rank) { return {Ints(rank, 1), Ints(rank, 1), false, Ints(rank), Ints(rank)}; }

  int64_t rank() const { return std::ssize(strides); }
  bool is_valid_padding() const { return !same && before == Ints(rank()) && after == before; }
  void validate() const;

  struct Extent {
    Dim output;
    Dim before;
    Dim after;
  };
  /// The one place that resolves padding, for shape rules, kernels and exporters alike.
  Extent resolve(int64_t axis, const Dim& input, const Dim& kernel) const;

  std::string describe() const;
  bool operator==(const Window&) const = default;
};

/// A window over concrete sizes: output o and kernel tap k meet input o * stride + k * dilation - before.
struct Sliding {
  Sliding(const Window& window, Shape input, Shape kernel);

  Shape input;
  Shape kernel;
  Shape output;
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;

  /// A kernel tap and the input pixel under it, both counted in row-major order.
  struct Tap {
    int64_t kernel;
    int64_t pixel;
  };
  /// The taps that land inside the input, for the output pixel with this row-major number.
  void taps_at(int64_t output_pixel, std::vector<Tap>& taps) const;
};

/// The spatial part of a channels-last shape.
inline Shape spatial(const Shape& shape) { return {shape.begin() + 1, shape.end() - 1}; }

}  // namespace thaw::ops
