#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace thaw::ops {
struct Sliding;
struct Window;
}  // namespace thaw::ops

namespace thaw::fusion {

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

/// The windows over a batch of channels-last volumes. A picture has a trivial `z`, and a sequence a trivial `y` too.
struct Windows {
  int64_t batch = 1;
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;

  int64_t input_pixels() const { return batch * z.input * y.input * x.input; }
  int64_t output_rows() const { return batch * z.output * y.output; }
  int64_t output_pixels() const { return output_rows() * x.output; }
  int64_t taps() const { return z.kernel * y.kernel * x.kernel; }
  bool is_identity() const { return z.is_identity() && y.is_identity() && x.is_identity(); }

  struct Row {
    int64_t image;
    int64_t z;
    int64_t y;
  };

  Row output_row(int64_t index) const {
    return {index / y.output / z.output, index / y.output % z.output, index % y.output};
  }
  /// How many rows of the input come before this one.
  int64_t input_row(const Row& row) const { return (row.image * z.input + row.z) * y.input + row.y; }

  /// Calls `visit(input_row, kernel_row)` for each row of the input that the windows of an output row cover.
  template <class Visit>
  void for_each_row_in_window(int64_t index, const Visit& visit) const {
    const Row row = output_row(index);
    for (int64_t tap_z = 0; tap_z < z.kernel; ++tap_z) {
      for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
        const Row source{row.image, z.source(row.z, tap_z), y.source(row.y, tap_y)};
        if (z.contains(source.z) && y.contains(source.y)) visit(input_row(source), tap_z * y.kernel + tap_y);
      }
    }
  }
};

/// Whether the window has three axes at most, and no stride, dilation or explicit padding beyond `largest`.
bool is_within(const ops::Window& window, int64_t largest);

/// The same windows over three axes. Absent where there are more.
std::optional<Windows> windows_of(int64_t batch, const ops::Sliding& sliding);

}  // namespace thaw::fusion
