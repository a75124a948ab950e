#include "ops/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <utility>

#include "core/spending.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

struct Tap {
  int64_t source;
  float weight;
};
using Taps = std::vector<Tap>;

/// One output position of one line, whose positions have `inner` numbers each.
void add_taps(const Taps& taps, const float* line, int64_t inner, float* sums) {
  constexpr int64_t kFew = 4;
  if (inner > kFew) {
    std::fill_n(sums, inner, 0);
    auto tap = taps.begin();
    for (; taps.end() - tap >= 2; tap += 2) {
      const float* first = line + tap[0].source * inner;
      const float* second = line + tap[1].source * inner;
      const std::array weights{tap[0].weight, tap[1].weight};
      for (int64_t i = 0; i < inner; ++i) sums[i] = sums[i] + first[i] * weights[0] + second[i] * weights[1];
    }
    if (tap == taps.end()) return;
    const auto [source, weight] = *tap;
    for (int64_t i = 0; i < inner; ++i) sums[i] += line[source * inner + i] * weight;
    return;
  }
  // The channels of one pixel stay in registers. Those that it lacks repeat its last.
  const std::array<int64_t, kFew> channels{0, std::min<int64_t>(1, inner - 1), std::min<int64_t>(2, inner - 1),
                                           inner - 1};
  std::array<float, kFew> pixel{};
  for (const auto [source, weight] : taps) {
    const float* values = line + source * inner;
    pixel = {pixel[0] + values[0] * weight, pixel[1] + values[channels[1]] * weight,
             pixel[2] + values[channels[2]] * weight, pixel[3] + values[channels[3]] * weight};
  }
  sums[channels[3]] = pixel[3];
  sums[channels[2]] = pixel[2];
  sums[channels[1]] = pixel[1];
  sums[0] = pixel[0];
}

/// `taps_of(axis, input size, output size, output position)` tells what each output row or column is made of.
using TapsOf = std::function<Taps(int64_t, int64_t, int64_t, float)>;

void filter_axis(const Tensor& x, int64_t axis, const TapsOf& taps_of, Tensor& result) {
  constexpr int64_t kTapsAtOnce = 1024;
  const auto [outer, input, inner] = AroundAxis(x.shape(), axis);
  const int64_t output = result.shape()[axis];
  std::vector<Taps> stretch;
  for (int64_t first = 0; first < output; first += std::ssize(stretch)) {
    stretch.clear();
    int64_t tap_count = 0;
    for (int64_t position = first; position < output && tap_count < kTapsAtOnce; ++position)
      tap_count += 1 + std::ssize(stretch.emplace_back(taps_of(axis - 1, input, output, static_cast<float>(position))));
    for (int64_t line = 0; line < outer; ++line) {
      count_work(tap_count * inner);
      const float* values = x.data<float>() + line * input * inner;
      float* sums = result.data<float>() + (line * output + first) * inner;
      for (const Taps& taps : stretch) add_taps(taps, values, inner, std::exchange(sums, sums + inner));
    }
  }
}

/// The pass along the width is the slower one, so it comes where the picture has fewer rows.
void filter_picture(const Tensor& x, Tensor& result, const TapsOf& taps_of) {
  const int64_t first = result.shape()[1] > x.shape()[1] ? 2 : 1;
  Shape shape = x.shape();
  shape[first] = result.shape()[first];
  Tensor between = uninitialized(DType::Float32, shape);
  filter_axis(x, first, taps_of, between);
  filter_axis(between, 3 - first, taps_of, result);
}

Taps normalized(Taps taps) {
  float total = 0;
  for (const Tap& tap : taps) total += tap.weight;
  if (std::fabs(total) < 1000 * std::numeric_limits<float>::min()) return {};
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

/// Keys' family of cubics, at a distance from 0 to 2.
float cubic(float distance, float a) {
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return (((distance - 5) * distance + 8) * distance - 4) * a;
}

/// With half-pixel centres TensorFlow takes another cubic, and drops the taps outside instead of repeating the edge.
Taps bicubic_taps(float position, float scale, int64_t input, bool half_pixel) {
  constexpr float kTableSteps = 1024;  // TensorFlow looks the weights up.
  const float centre = half_pixel ? (position + 0.5F) * scale - 0.5F : position * scale;
  const float fraction = std::nearbyint((centre - std::floor(centre)) * kTableSteps) / kTableSteps;
  Taps taps;
  for (int step = -1; step <= 2; ++step) {
    const int64_t source = static_cast<int64_t>(std::floor(centre)) + step;
    const int64_t inside = std::clamp<int64_t>(source, 0, input - 1);
    if (half_pixel && source != inside) continue;
    taps.push_back({inside, cubic(std::fabs(step - fraction), half_pixel ? -0.5F : -0.75F)});
  }
  return half_pixel ? normalized(taps) : taps;
}

Taps area_taps(float position, float scale, int64_t input) {
  require(scale > 0, "a single pixel has no area between aligned corners");
  const float begin = position * scale;
  const float end = (position + 1) * scale;
  Taps taps;
  for (auto source = static_cast<int64_t>(begin); source < end; ++source) {
    const float covered = std::min<float>(source + 1, end) - std::max<float>(source, begin);
    taps.push_back({std::min(source, input - 1), covered / scale});
  }
  return taps;
}

using Filter = ScaleAndTranslate::Filter;

float radius_of(Filter filter) {
  constexpr std::array<float, 8> kRadii = {1, 3, 5, 1.5, 1, 1, 2, 2};
  return kRadii.at(static_cast<size_t>(filter));
}

float weight_of(Filter filter, float x) {
  const float radius = radius_of(filter);
  if (x >= radius) return 0;
  switch (filter) {
    case Filter::Gaussian: return std::exp(-2 * x * x);
    case Filter::Box: return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F);
    case Filter::Triangle: return 1 - x;
    case Filter::KeysCubic: return cubic(x, -0.5F);
    case Filter::MitchellCubic:
      return x < 1 ? ((21 * x - 36) * x * x + 16) / 18 : (((36 - 7 * x) * x - 60) * x + 32) / 18;
    default:
      const float angle = std::numbers::pi_v<float> * x;
      return x <= 1e-3F ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
  }
}

Type resized_type(const Operands& in, DType dtype) {
  return Resize{Resize::Method::Nearest}.infer(in).front().with_dtype(dtype);
}

/// The weights have `bits` bits of fraction. Each step rounds as TensorFlow's does.
template <class T>
void interpolate_levels(const Tensor& x, Sampling sampling, int bits, Tensor& result) {
  const int64_t one = int64_t{1} << bits;
  const auto fixed = [&](const Sample& sample) { return static_cast<int64_t>(sample.weight * one); };
  const Resize resize{Resize::Method::Bilinear, sampling};
  const Shape& shape = x.shape();
  const std::vector<Sample> rows = resize.samples(shape[1], result.shape()[1]);
  const std::vector<Sample> columns = resize.samples(shape[2], result.shape()[2]);
  T* target = result.data<T>();
  for (int64_t image = 0; image < shape[0]; ++image) {
    for (const Sample& row : rows) {
      for (const Sample& column : columns) {
        for (int64_t channel = 0; channel < shape[3]; ++channel) {
          const auto across = [&](int64_t y) {
            const T* line = x.data<T>() + (image * shape[1] + y) * shape[2] * shape[3] + channel;
            const int64_t left = line[column.low * shape[3]];
            return left * one + (line[column.high * shape[3]] - left) * fixed(column);
          };
          const int64_t top = across(row.low);
          *target++ = static_cast<T>((top + (across(row.high) - top) / one * fixed(row) + one / 2) / one);
        }
      }
    }
  }
}

}  // namespace

OutputTypes ResizeFiltered::infer(const Operands& in) { return {resized_type(in, DType::Float32)}; }

void ResizeFiltered::evaluate(Inputs in, Outputs out) const {
  filter_picture(in[0], out[0], [&](int64_t /*axis*/, int64_t input, int64_t output, float position) {
    const float scale = pixel_scale(sampling, input, output);
    return filter == Filter::Area ? area_taps(position, scale, input)
                                  : bicubic_taps(position, scale, input, sampling == Sampling::HalfPixel);
  });
}

OutputTypes ScaleAndTranslate::infer(const Operands& in) {
  require(!conflict(in[2].dims_of_rank(1)[0], 2) && !conflict(in[3].dims_of_rank(1)[0], 2),
          "the scale and the translation must be two numbers each");
  return {resized_type(in, DType::Float32)};
}

void ScaleAndTranslate::evaluate(Inputs in, Outputs out) const {
  filter_picture(in[0], out[0], [&](int64_t axis, int64_t input, int64_t /*output*/, float position) -> Taps {
    const float step = 1 / in[2].data<float>()[axis];
    const float centre = (position + 0.5F) * step - step * in[3].data<float>()[axis];
    require(step > 0 && std::isfinite(centre), "the scale must be positive, and the translation finite");
    const auto size = static_cast<float>(input);
    const float stretch = antialias ? std::max(step, 1.0F) : 1.0F;
    const float reach = radius_of(filter) * stretch;
    const auto inside = [&](float index) {
      return std::min(static_cast<int64_t>(std::clamp(index, 0.0F, size)), input - 1);
    };
    const bool is_in_picture = centre >= 0 && centre <= size;
    const int64_t first = is_in_picture ? inside(std::ceil(centre - reach - 0.5F)) : 0;
    const int64_t last = is_in_picture ? inside(std::floor(centre + reach - 0.5F)) : -1;
    Taps taps;
    for (int64_t source = first; source <= last; ++source) {
      taps.push_back({source, weight_of(filter, std::fabs((source + 0.5F - centre) * (1 / stretch)))});
    }
    taps = normalized(taps);
    // TensorFlow gives every pixel as many taps, and a weight of 0 turns an infinity into NaN.
    const int64_t end = inside(static_cast<float>(first) + 2 * std::ceil(reach));
    for (int64_t source = first + std::ssize(taps); source <= end; ++source) taps.push_back({source, 0});
    return taps;
  });
}

OutputTypes ResizeLevels::infer(const Operands& in) { return {resized_type(in, in[0].dtype)}; }

void ResizeLevels::evaluate(Inputs in, Outputs out) const {
  dispatch(Types<std::uint8_t, int32_t>{}, in[0].dtype(),
           [&]<class T>() { interpolate_levels<T>(in[0], sampling, sizeof(T) == 1 ? 7 : 30, out[0]); });
}

}  // namespace thaw::ops
