#include "cpu/operators/padded_input.h"

#include <algorithm>

namespace thaw::cpu {

const float* PaddedInput::stage(const float* input, Workers& workers) const {
  const WindowAxis& z = windows_.z;
  const WindowAxis& y = windows_.y;
  const WindowAxis& x = windows_.x;
  const int64_t size = offset(windows_.batch, 0, 0, 0);
  if (size == windows_.input_pixels() * channels_) return input;

  float* padded = workers.staging.reserve(size);
  const int64_t row_size = x.padded() * channels_;
  workers.for_ranges(size / row_size, row_size / 2, [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t plane = index / y.padded();
      const Windows::Row source{plane / z.padded(), plane % z.padded() - z.padding, index % y.padded() - y.padding};
      float* to = padded + index * row_size;
      float* const row_end = to + row_size;
      if (z.contains(source.z) && y.contains(source.y)) {
        to = std::fill_n(to, x.padding * channels_, 0.F);
        to = std::copy_n(input + windows_.input_row(source) * x.input * channels_, x.input * channels_, to);
      }
      std::fill(to, row_end, 0.F);
    }
  });
  return padded;
}

}  // namespace thaw::cpu
