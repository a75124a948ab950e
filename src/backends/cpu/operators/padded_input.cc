#include "backends/cpu/operators/padded_input.h"

#include <algorithm>

namespace thaw::cpu {

float* PaddedInput::copy_row(const float* from, float* to) const {
  if (groups_ == 1) return std::copy_n(from, windows_.x.input * channels_, to);
  for (int64_t x = 0; x < windows_.x.input; ++x, from += groups_ * channels_) {
    for (int64_t channel = 0; channel < channels_; ++channel) *to++ = from[channel];
  }
  return to;
}

const float* PaddedInput::stage(const float* input, Workers& workers) const {
  const WindowAxis& z = windows_.z;
  const WindowAxis& y = windows_.y;
  const WindowAxis& x = windows_.x;
  const int64_t size = group_size();
  if (groups_ == 1 && size == windows_.input_pixels() * channels_) return input;

  auto* padded = workers.staging.at_least<float>(groups_ * size);
  const int64_t row_size = x.padded() * channels_;
  workers.for_ranges(size / row_size, groups_ * row_size / 2, [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t plane = index / y.padded();
      const Windows::Row source{plane / z.padded(), plane % z.padded() - z.padding, index % y.padded() - y.padding};
      for (int64_t group = 0; group < groups_; ++group) {
        float* to = padded + group * size + index * row_size;
        float* const row_end = to + row_size;
        if (z.contains(source.z) && y.contains(source.y)) {
          to = std::fill_n(to, x.padding * channels_, 0.F);
          to = copy_row(input + (windows_.input_row(source) * x.input * groups_ + group) * channels_, to);
        }
        std::fill(to, row_end, 0.F);
      }
    }
  });
  return padded;
}

}  // namespace thaw::cpu
