#include "ops/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace thaw::ops {
namespace {

constexpr Types<std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, int32_t> kLevelTypes;

/// The extremes of an integer type.
struct Levels {
  explicit Levels(DType dtype) {
    dispatch(kLevelTypes, dtype, [&]<class T>() {
      highest = std::numeric_limits<T>::max();
      lowest = std::is_signed_v<T> ? -highest - 1 : 0;
    });
  }
  double steps() const { return highest - lowest; }

  double lowest = 0;
  double highest = 0;
};

template <class T = float>
struct Range {
  T min;
  T max;
};

Range<> range_at(Inputs in, size_t first, int64_t channel = 0) {
  return {in[first].data<float>()[channel], in[first + 1].data<float>()[channel]};
}

/// Checks that inputs `first` and the next are a range for input 0.
void check_range(const Operands& in, size_t first, std::optional<int64_t> axis = std::nullopt) {
  const Dim count = axis ? in[0].dim(*axis) : Dim(1);
  for (const size_t bound : {first, first + 1}) {
    require(!in[bound].dims || !conflict(product(*in[bound].dims), count), "the range of {} cannot be {}", in[0],
            in[bound]);
  }
}

/// The elements of a tensor, grouped by their position along an axis. With no axis there is one group.
class Channels {
 public:
  Channels(const Tensor& tensor, std::optional<int64_t> axis) : size_(tensor.size()), run_(tensor.size()) {
    if (!axis) return;
    const int64_t at = normalize_axis(*axis, tensor.rank());
    count_ = tensor.shape()[at];
    run_ = element_count(tensor.shape(), at + 1, tensor.rank());
  }

  int64_t count() const { return count_; }

  template <class Action>
  void for_each(int64_t channel, const Action& action) const {
    for (int64_t start = channel * run_; start < size_; start += count_ * run_) {
      for (int64_t i = start, end = start + run_; i < end; ++i) action(i);
    }
  }

 private:
  int64_t size_;
  int64_t run_;
  int64_t count_ = 1;
};

/// Unlike std::clamp, this is defined whatever the bounds are.
template <class T>
T bounded(T value, T low, T high) {
  return std::max(std::min(value, high), low);
}

/// The largest factor that takes a range into the levels from `lowest` to `highest`, seen from one of its ends.
template <class T>
T scale_allowed_by(T level, T bound) {
  return level * bound > 0 ? level / bound : std::numeric_limits<T>::max();
}

Range<> grown(Range<> given, float least_range) {
  require(!(given.max < given.min), "the range from {} to {} is backwards", given.min, given.max);
  const float min = std::min(0.0F, given.min);
  const float width = std::max({1.0F, std::fabs(given.min), std::fabs(given.max)}) * least_range;
  return {min, std::max({0.0F, given.max, min + width})};
}

int64_t level_of(float value, Range<> range, const Levels& levels) {
  if (range.min == range.max) return static_cast<int64_t>(levels.lowest);
  const double count = levels.steps() + 1;
  const double scale = count / ((range.max - range.min) * (count / levels.steps()));
  const double level = std::round(value * scale) - std::round(range.min * scale) + levels.lowest;
  require(std::fabs(level) < 0x1p53, "{} has no level in the range from {} to {}", value, range.min, range.max);
  return static_cast<int64_t>(level);
}

float value_of(double level, Range<> range, const Levels& levels) {
  if (range.min == range.max) return range.min;
  const double count = levels.steps() + 1;
  const double step = (range.max - range.min) * (count / levels.steps()) / count;
  const float first = std::round(range.min / static_cast<float>(step)) * static_cast<float>(step);
  return static_cast<float>(first + (level - levels.lowest) * step);
}

/// In fixed point, with 16 bits of fraction.
void narrow_levels(const Tensor& wide, Range<> from, Range<> to, Tensor& narrow) {
  constexpr int kFraction = 16;
  constexpr int kOne = 1 << kFraction;
  const float width = to.max - to.min;
  require(to.min <= 0 && width >= 0, "cannot requantize to the range from {} to {}", to.min, to.max);
  const auto fixed = [&](double number) {
    if (width == 0) return int64_t{0};
    require(std::fabs(number) < 0x1p60, "cannot requantize from a range that is so much wider");
    return static_cast<int64_t>(number);
  };
  const int64_t scale = fixed(255.0 * kOne * (from.max - from.min) / width);
  const float centre = (from.min + from.max) / 2;
  const int64_t offset = fixed(centre * static_cast<float>(255.0 / width) * kOne) -
                         fixed(std::round(kOne * (to.min * 255.0) / width)) + kOne / 2;
  std::ranges::transform(wide.values<int32_t>(), narrow.data<std::uint8_t>(), [&](int64_t level) {
    const auto scaled = static_cast<int64_t>(static_cast<std::uint64_t>(level) * scale);  // It may wrap.
    return static_cast<std::uint8_t>(bounded<int64_t>(((scaled >> 32) + offset) >> kFraction, 0, 255));
  });
}

/// By a whole number of new levels for each old one.
void widen_levels(const Tensor& narrow, Range<> from, Range<> to, Tensor& wide) {
  require(from.max > from.min, "the range from {} to {} is empty", from.min, from.max);
  const auto widened = [&](int level) {
    return level_of(value_of(level, from, Levels(DType::UInt8)), to, Levels(DType::Int32));
  };
  const int64_t first = widened(0);
  const int64_t step = widened(1) - first;
  std::ranges::transform(narrow.values<std::uint8_t>(), wide.data<int32_t>(), [&](int64_t level) {
    return static_cast<int32_t>(bounded<int64_t>(first + level * step, INT32_MIN, INT32_MAX));
  });
}

template <class T>
void round_to_scaled_levels(const FakeQuantizeScaled& op, Inputs in, Tensor& result) {
  const int64_t bits = to_int(in[3]);
  require(bits > 0 && bits < (op.is_signed ? 62 : 63), "cannot quantize to {} bits", bits);
  const int64_t count = int64_t{1} << (op.is_signed ? bits - 1 : bits);
  const auto lowest = static_cast<T>(op.is_signed ? int{op.narrow_range} - count : 0);
  const auto highest = static_cast<T>(count - 1);

  const T* x = in[0].data<T>();
  T* y = result.data<T>();
  const Channels channels(in[0], op.axis);
  for (int64_t channel = 0; channel < channels.count(); ++channel) {
    Range<T> range{std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest()};
    if (op.range_given) {
      range = {in[1].data<T>()[channel], in[2].data<T>()[channel]};
      require(range.min <= range.max, "the range from {} to {} is backwards", range.min, range.max);
    } else {
      channels.for_each(channel, [&](int64_t i) { range = {std::min(range.min, x[i]), std::max(range.max, x[i])}; });
    }
    const T from_min = scale_allowed_by(lowest, range.min);
    const T from_max = scale_allowed_by(highest, range.max);
    const T scale = std::min(from_min, from_max);
    const T step = from_min < from_max ? range.min / lowest : range.max / highest;
    range = from_min < from_max ? Range<T>{range.min, highest * step} : Range<T>{lowest * step, range.max};
    channels.for_each(channel, [&](int64_t i) {
      const T level = (op.range_given ? bounded(x[i], range.min, range.max) : x[i]) * scale;
      y[i] = (op.half_to_even ? std::nearbyint(level) : std::floor(level + T{0.5})) * step;
    });
  }
}

}  // namespace

OutputTypes Quantize::infer(const Operands& in) const {
  check_range(in, 1, axis);
  const Type bound{DType::Float32, axis ? Dims{in[0].dim(*axis)} : Dims{}};
  return {in[0].with_dtype(dtype), bound, bound};
}

void Quantize::evaluate(Inputs in, Outputs out) const {
  const Levels levels(dtype);
  const auto lowest = static_cast<float>(levels.lowest);
  const auto highest = static_cast<float>(levels.highest);
  Tensor rounded = uninitialized(DType::Float32, in[0].shape());
  const auto* x = in[0].data<float>();
  auto* y = rounded.data<float>();
  const Channels channels(in[0], axis);
  for (int64_t channel = 0; channel < channels.count(); ++channel) {
    Range<> range = least_range ? grown(range_at(in, 1, channel), *least_range) : range_at(in, 1, channel);
    const auto per_unit = static_cast<float>(range.max == range.min ? 0 : levels.steps() / (range.max - range.min));
    if (scheme == Scheme::MinCombined) {
      channels.for_each(channel, [&](int64_t i) {
        const float level = (bounded(x[i], range.min, range.max) - range.min) * per_unit;
        y[i] = lowest < 0 ? std::round(level + lowest) : level + 0.5F;
      });
    } else if (scheme == Scheme::MinFirst) {
      const float first = std::round(range.min * per_unit) - lowest;
      const float top = std::min(highest, 0x1.FFFFFEp30F);  // The largest float that an int32 holds.
      channels.for_each(channel, [&](int64_t i) { y[i] = bounded(std::round(x[i] * per_unit) - first, lowest, top); });
    } else {
      const float bottom = narrow_range ? lowest + 1 : lowest;
      const float scale = std::min(scale_allowed_by(bottom, range.min), scale_allowed_by(highest, range.max));
      range = {bottom / scale, highest / scale};
      channels.for_each(channel, [&](int64_t i) {
        const float level = bounded(x[i], range.min, range.max) * scale;
        y[i] = half_to_even ? std::nearbyint(level) : std::round(level);
      });
    }
    out[1].data<float>()[channel] = range.min;
    out[2].data<float>()[channel] = range.max;
  }
  convert(rounded, out[0]);
}

OutputTypes Dequantize::infer(const Operands& in) const {
  check_range(in, 1, axis);
  return {in[0].with_dtype(DType::Float32)};
}

void Dequantize::evaluate(Inputs in, Outputs out) const {
  const Levels levels(in[0].dtype());
  const auto lowest = static_cast<float>(levels.lowest);
  convert(in[0], out[0]);
  auto* y = out[0].data<float>();
  const Channels channels(in[0], axis);
  for (int64_t channel = 0; channel < channels.count(); ++channel) {
    const Range<> range = range_at(in, 1, channel);
    auto step = static_cast<float>((range.max - range.min) / levels.steps());
    if (scheme == Scheme::MinCombined) {
      channels.for_each(channel, [&](int64_t i) { y[i] = (y[i] - lowest) * step + range.min; });
    } else if (scheme == Scheme::MinFirst) {
      const float first = range.max == range.min ? range.min : std::round(range.min / step) * step;
      channels.for_each(channel, [&](int64_t i) { y[i] = (first - lowest * step) + y[i] * step; });
    } else {
      step = range.max / static_cast<float>(levels.highest);
      if (lowest < 0) step = std::max(step, range.min / (narrow_range ? lowest + 1 : lowest));
      channels.for_each(channel, [&](int64_t i) { y[i] *= step; });
    }
  }
}

OutputTypes FakeQuantize::infer(const Operands& in) const {
  require(bits >= 2 && bits <= 16, "cannot quantize to {} bits", bits);
  check_range(in, 1, axis);
  return {in[0].without_content()};
}

FakeQuantize::Levels FakeQuantize::levels(float min, float max) const {
  const float lowest = narrow_range ? 1 : 0;
  const auto highest = static_cast<float>((1 << bits) - 1);
  const float step = (max - min) / (highest - lowest);
  const float per_unit = (highest - lowest) / (max - min);
  const float zero_level = std::round(bounded(lowest - min / step, lowest, highest));
  const float low = (lowest - zero_level) * step;
  return {low, (highest - zero_level) * step, step, per_unit, std::floor(-low * per_unit + 0.5F)};
}

void FakeQuantize::evaluate(Inputs in, Outputs out) const {
  const auto* x = in[0].data<float>();
  auto* y = out[0].data<float>();
  const Channels channels(in[0], axis);
  for (int64_t channel = 0; channel < channels.count(); ++channel) {
    const Range<> range = range_at(in, 1, channel);
    if (range.min == 0 && range.max == 0) {
      channels.for_each(channel, [&](int64_t i) { y[i] = 0; });
      continue;
    }
    channels.for_each(channel, [=, divides = divides, to = levels(range.min, range.max)](int64_t i) {
      const float above_low = bounded(x[i], to.low, to.high) - to.low;
      y[i] = std::floor((divides ? above_low / to.step : above_low * to.per_unit) - to.below_zero + 0.5F) * to.step;
    });
  }
}

OutputTypes FakeQuantizeScaled::infer(const Operands& in) const {
  if (range_given) check_range(in, 1, axis);
  return {in[0].without_content()};
}

void FakeQuantizeScaled::evaluate(Inputs in, Outputs out) const {
  dispatch(kFloats, in[0].dtype(), [&]<class T>() { round_to_scaled_levels<T>(*this, in, out[0]); });
}

OutputTypes LevelOf::infer(const Operands& in) const {
  check_range(in, 1);
  return {in[0].with_dtype(clamped ? dtype : DType::Int32)};
}

void LevelOf::evaluate(Inputs in, Outputs out) const {
  const Levels levels(dtype);
  const Levels limits(out[0].dtype());
  Tensor wide = uninitialized(DType::Int64, in[0].shape());
  std::ranges::transform(in[0].values<float>(), wide.data<int64_t>(), [&](float value) {
    return bounded<int64_t>(level_of(value, range_at(in, 1), levels), limits.lowest, limits.highest);
  });
  convert(wide, out[0]);
}

OutputTypes ValueOf::infer(const Operands& in) { return Dequantize{}.infer(in); }

void ValueOf::evaluate(Inputs in, Outputs out) {
  const Levels levels(in[0].dtype());
  std::ranges::transform(to_ints(in[0]), out[0].data<float>(),
                         [&](int64_t level) { return value_of(level, range_at(in, 1), levels); });
}

OutputTypes Requantize::infer(const Operands& in) {
  check_range(in, 1);
  check_range(in, 3);
  return {in[0].with_dtype(in[0].dtype == DType::UInt8 ? DType::Int32 : DType::UInt8)};
}

void Requantize::evaluate(Inputs in, Outputs out) {
  (in[0].dtype() == DType::UInt8 ? widen_levels : narrow_levels)(in[0], range_at(in, 1), range_at(in, 3), out[0]);
}

}  // namespace thaw::ops
