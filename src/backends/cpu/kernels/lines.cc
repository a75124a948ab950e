#include "backends/cpu/kernels/lines.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/lines.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::cpu::HWY_NAMESPACE {
namespace {

template <Combination Kind>
HWY_INLINE Vector combine(Vector a, Vector b) {
  if constexpr (Kind == Combination::Sum) return a + b;
  return Kind == Combination::Max ? maximum(a, b) : minimum(a, b);
}

template <Combination Kind>
struct Divided {
  float divisor;

  static HWY_INLINE Vector begin(Vector value) { return value; }
  static HWY_INLINE Vector add(Vector total, Vector value) { return combine<Kind>(total, value); }
  HWY_INLINE Vector finish(Vector total) const { return divisor == 1 ? total : total / splat(divisor); }
};

struct LargestNumber {
  float start;

  HWY_INLINE Vector begin(Vector value) const { return add(splat(start), value); }
  static HWY_INLINE Vector add(Vector largest, Vector value) { return at_least(largest, value); }
  static HWY_INLINE Vector finish(Vector largest) { return largest; }
};

template <int Width, class Reduction>
HWY_INLINE void combine_vectors(const Lines& lines, int64_t first, int64_t count, Reduction reduction, float* output) {
  const float* line = lines.data + first;
  Vectors<Width> results;
  THAW_UNROLL for (int v = 0; v < Width; ++v) results[v] = reduction.begin(load(line + v * kLanes, count));
  for (int64_t index = 1; index < lines.count; ++index) {
    line += lines.stride;
    THAW_UNROLL for (int v = 0; v < Width; ++v) results[v] = Reduction::add(results[v], load(line + v * kLanes, count));
  }
  THAW_UNROLL for (int v = 0; v < Width; ++v) store(reduction.finish(results[v]), output + first + v * kLanes, count);
}

template <class Reduction>
void combine_across(const Lines lines, Reduction reduction, float* output) {
  constexpr int kWidth = 4;
  int64_t first = 0;
  for (; first + kWidth * kLanes <= lines.size; first += kWidth * kLanes) {
    combine_vectors<kWidth>(lines, first, kLanes, reduction, output);
  }
  for (; first < lines.size; first += kLanes) {
    combine_vectors<1>(lines, first, std::min(kLanes, lines.size - first), reduction, output);
  }
}

/// Combines `term(i, count)` over the vectors of [0, size). Long sums go in stretches, which keeps their error small.
template <Combination Kind, class Term>
HWY_INLINE float fold(int64_t size, const Term& term) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kFarthest = Kind == Combination::Max ? -kInfinity : kInfinity;
  constexpr int64_t kStretch = 256 * kLanes;
  const Vector neutral = splat(Kind == Combination::Sum ? 0 : kFarthest);
  Vector total = neutral;
  for (int64_t start = 0; start < size; start += kStretch) {
    Vector part = neutral;
    for_each_vector(std::min(kStretch, size - start), [&](int64_t i, int64_t count) THAW_INLINE {
      const Vector value = term(start + i, count);
      part = combine<Kind>(part, count == kLanes ? value : hn::IfThenElse(hn::FirstN(Tag(), count), value, neutral));
    });
    total = combine<Kind>(total, part);
  }
  if constexpr (Kind == Combination::Sum) return sum_of_lanes(total);
  if (!hn::AllFalse(Tag(), hn::IsNaN(total))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(Kind == Combination::Max ? hn::MaxOfLanes(Tag(), total) : hn::MinOfLanes(Tag(), total));
}

template <Combination Kind>
float fold_line(const float* line, int64_t size) {
  return fold<Kind>(size, [&](int64_t i, int64_t count) THAW_INLINE { return load(line + i, count); });
}

HWY_INLINE void normalize_around(Vector mean, const float* input, int64_t size, float epsilon, const float* scale,
                                 const float* shift, float* output) {
  const float squares = fold<Combination::Sum>(size, [&](int64_t i, int64_t count) THAW_INLINE {
    const Vector deviation = load(input + i, count) - mean;
    return deviation * deviation;
  });
  const Vector factor = splat(1 / std::sqrt(squares / static_cast<float>(size) + epsilon));
  for_each_vector(size, [&](int64_t i, int64_t count) THAW_INLINE {
    Vector value = (load(input + i, count) - mean) * factor;
    if (scale) value *= load(scale + i, count);
    if (shift) value += load(shift + i, count);
    store(value, output + i, count);
  });
}

}  // namespace

void combine_lines(Combination combination, const Lines& lines, float divisor, float* output) {
  switch (combination) {
    case Combination::Sum: return combine_across(lines, Divided<Combination::Sum>{divisor}, output);
    case Combination::Max: return combine_across(lines, Divided<Combination::Max>{divisor}, output);
    case Combination::Min: return combine_across(lines, Divided<Combination::Min>{divisor}, output);
  }
}

void largest_of_lines(const Lines& lines, float start, float* output) {
  combine_across(lines, LargestNumber{start}, output);
}

void combine_within_lines(Combination combination, const Lines& lines, float divisor, float* output) {
  auto* fold_one = fold_line<Combination::Sum>;
  if (combination == Combination::Max) fold_one = fold_line<Combination::Max>;
  if (combination == Combination::Min) fold_one = fold_line<Combination::Min>;
  for (int64_t i = 0; i < lines.count; ++i) output[i] = fold_one(lines.data + i * lines.stride, lines.size) / divisor;
}

void scale_lines(const Lines& lines, const float* scale, const float* shift, fusion::Bounds bounds, float* output,
                 int64_t stride) {
  const auto [data, count, line_stride, size] = lines;
  for (int64_t index = 0; index < count; ++index, output += stride) {
    const float* line = data + index * line_stride;
    for_each_vector(size, [&](int64_t i, int64_t width) THAW_INLINE {
      const Vector x =
          hn::MulAdd(load(line + i, width), load(scale + i, width), shift ? load(shift + i, width) : zero());
      store(clamp(x, splat(bounds.low), splat(bounds.high)), output + i, width);
    });
  }
}

void softmax_line(const float* input, int64_t size, float* output) {
  const Vector largest = splat(fold_line<Combination::Max>(input, size));
  const float sum = fold<Combination::Sum>(size, [&](int64_t i, int64_t count) THAW_INLINE {
    const Vector power = quick_exp(load(input + i, count) - largest);
    store(power, output + i, count);
    return power;
  });
  const Vector scale = splat(1 / sum);
  for_each_vector(
      size, [&](int64_t i, int64_t count) THAW_INLINE { store(load(output + i, count) * scale, output + i, count); });
}

void normalize_line(const float* input, int64_t size, float epsilon, const float* scale, const float* shift,
                    float* output) {
  const float mean = fold_line<Combination::Sum>(input, size) / static_cast<float>(size);
  normalize_around(splat(mean), input, size, epsilon, scale, shift, output);
}

void rms_normalize_line(const float* input, int64_t size, float epsilon, const float* scale, float* output) {
  normalize_around(zero(), input, size, epsilon, scale, nullptr, output);
}

void interpolate_pixels(const float* input, const Between* places, int64_t count, int64_t channels, float* output) {
  for (const Between* place = places; place != places + count; ++place, output += channels) {
    const float* low = input + place->low * channels;
    const float* high = input + place->high * channels;
    const float fraction = place->fraction;
    if (channels <= 4) {
      for (int64_t i = 0; i < channels; ++i) output[i] = low[i] + (high[i] - low[i]) * fraction;
      continue;
    }
    for_each_vector(channels, [&](int64_t i, int64_t lanes) THAW_INLINE {
      const Vector base = load(low + i, lanes);
      store(hn::MulAdd(load(high + i, lanes) - base, splat(fraction), base), output + i, lanes);
    });
  }
}

}  // namespace thaw::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::cpu {

HWY_EXPORT(combine_lines);
HWY_EXPORT(largest_of_lines);
HWY_EXPORT(combine_within_lines);
HWY_EXPORT(scale_lines);
HWY_EXPORT(softmax_line);
HWY_EXPORT(normalize_line);
HWY_EXPORT(rms_normalize_line);
HWY_EXPORT(interpolate_pixels);

void combine_lines(Combination combination, const Lines& lines, float divisor, float* output) {
  HWY_DYNAMIC_DISPATCH(combine_lines)(combination, lines, divisor, output);
}

void largest_of_lines(const Lines& lines, float start, float* output) {
  HWY_DYNAMIC_DISPATCH(largest_of_lines)(lines, start, output);
}

void combine_within_lines(Combination combination, const Lines& lines, float divisor, float* output) {
  HWY_DYNAMIC_DISPATCH(combine_within_lines)(combination, lines, divisor, output);
}

void scale_lines(const Lines& lines, const float* scale, const float* shift, fusion::Bounds bounds, float* output,
                 int64_t stride) {
  HWY_DYNAMIC_DISPATCH(scale_lines)(lines, scale, shift, bounds, output, stride);
}

void softmax_line(const float* input, int64_t size, float* output) {
  HWY_DYNAMIC_DISPATCH(softmax_line)(input, size, output);
}

void normalize_line(const float* input, int64_t size, float epsilon, const float* scale, const float* shift,
                    float* output) {
  HWY_DYNAMIC_DISPATCH(normalize_line)(input, size, epsilon, scale, shift, output);
}

void rms_normalize_line(const float* input, int64_t size, float epsilon, const float* scale, float* output) {
  HWY_DYNAMIC_DISPATCH(rms_normalize_line)(input, size, epsilon, scale, output);
}

void interpolate_pixels(const float* input, const Between* places, int64_t count, int64_t channels, float* output) {
  HWY_DYNAMIC_DISPATCH(interpolate_pixels)(input, places, count, channels, output);
}

}  // namespace thaw::cpu
#endif
