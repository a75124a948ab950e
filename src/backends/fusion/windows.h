#pragma once

#include <array>

#include "backends/cpu/kernels/window.h"

namespace thaw::cpu {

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

}  // namespace thaw::cpu
