// TensorFlow's quantization ops. The formulas keep the order of arithmetic of the reference kernels.

#include <cmath>

#include "export/lower/rules.h"
#include "ops/quantization.h"

namespace thaw::exporting {
namespace {

using ops::Scheme;
using ops::select;

Expr bounded(Expr x, const ops::Operand& low, const ops::Operand& high) { return larger(smaller(x, high), low); }

/// An end of the range, shaped to broadcast against the data.
Expr range_end(const In& in, size_t index, std::optional<int64_t> axis = std::nullopt) {
  const int64_t rank = in[0].type().rank();
  return axis ? along(in[index], normalize_axis(*axis, rank), rank) : reshape(in[index], Ints{});
}

struct Levels {
  explicit Levels(DType dtype) {
    const bool is_signed = dtype <= DType::Int64;
    const double count = std::ldexp(1.0, 8 * static_cast<int>(element_size(dtype)));
    lowest = is_signed ? -count / 2 : 0;
    highest = lowest + count - 1;
  }
  double steps() const { return highest - lowest; }

  double lowest;
  double highest;
};

Expr from_fake_quantize(const ops::FakeQuantize& op, const In& in) {
  const double lowest = op.narrow_range ? 1 : 0;
  const double highest = (1 << op.bits) - 1;
  const Expr min = range_end(in, 1, op.axis);
  const Expr max = range_end(in, 2, op.axis);
  const Expr is_void = both(equal(min, 0), equal(max, 0));
  const Expr width = select(is_void, 1, max - min);
  const Expr step = width / (highest - lowest);
  const Expr per_unit = (highest - lowest) / width;
  const Expr zero_level = round_away(bounded(lowest - min / step, lowest, highest));
  const Expr low = (lowest - zero_level) * step;
  const Expr above_low = bounded(in[0], low, (highest - zero_level) * step) - low;
  const Expr below_zero = unary(U::Floor, 0.5 - low * per_unit);
  return unary(U::Floor, (op.divides ? above_low / step : above_low * per_unit) - below_zero + 0.5) *
         select(is_void, 0, step);
}

Expr from_dequantize(const ops::Dequantize& op, const In& in) {
  const Levels levels(in[0].dtype());
  const Expr min = range_end(in, 1, op.axis);
  const Expr max = range_end(in, 2, op.axis);
  const Expr x = as_float(in[0]);
  const Expr step = (max - min) / levels.steps();
  if (op.scheme == Scheme::MinCombined) return (x - levels.lowest) * step + min;
  if (op.scheme == Scheme::MinFirst)
    return select(equal(min, max), min, round_away(min / step) * step) - step * levels.lowest + x * step;
  const Expr from_max = max / levels.highest;
  return x * (levels.lowest < 0 ? larger(from_max, min / (levels.lowest + (op.narrow_range ? 1 : 0))) : from_max);
}

/// The largest factor that takes this end of a range no further than this level.
Expr allowed_by(double level, Expr end) {
  return select(less(0, end * level), level / end, std::numeric_limits<float>::max());
}

Expr from_fake_quantize_scaled(const ops::FakeQuantizeScaled& op, const In& in) {
  const int64_t bits = fixed_ints(reshape(in[3], Ints{}).value())[0];
  require(in[0].dtype() == DType::Float32 && bits > 0 && bits < 62, kNoSuchOp);
  const double count = std::ldexp(1.0, static_cast<int>(op.is_signed ? bits - 1 : bits));
  const double lowest = op.is_signed ? static_cast<double>(op.narrow_range) - count : 0;
  const double highest = count - 1;
  Ints others = iota(in[0].type().rank());
  if (op.axis) std::erase(others, normalize_axis(*op.axis, in[0].type().rank()));
  const Expr min = op.range_given ? range_end(in, 1, op.axis) : reduce(R::Min, in[0], others, true);
  const Expr max = op.range_given ? range_end(in, 2, op.axis) : reduce(R::Max, in[0], others, true);
  const Expr keeps_min = less(allowed_by(lowest, min), allowed_by(highest, max));
  const Expr step = select(keeps_min, min / lowest, max / highest);
  const Expr held = bounded(in[0], select(keeps_min, min, step * lowest), select(keeps_min, step * highest, max));
  const Expr level = (op.range_given ? held : in[0]) * smaller(allowed_by(lowest, min), allowed_by(highest, max));
  return (op.half_to_even ? unary(U::Round, level) : unary(U::Floor, level + 0.5)) * step;
}

Exprs from_quantize(const ops::Quantize& op, const In& in) {
  require(element_size(op.dtype) <= 2, "the format has no such op for {}", op.dtype);
  const Levels levels(op.dtype);
  Expr min = range_end(in, 1, op.axis);
  Expr max = range_end(in, 2, op.axis);
  if (op.least_range) {
    const Expr width = larger(larger(unary(U::Abs, min), unary(U::Abs, max)), 1) * *op.least_range;
    min = smaller(min, 0);
    max = larger(larger(max, 0), min + width);
  }
  const Expr per_unit = select(equal(min, max), 0, levels.steps() / (max - min));
  Expr x = in[0];
  if (op.scheme == Scheme::MinCombined) {
    x = (bounded(x, min, max) - min) * per_unit;
    x = levels.lowest < 0 ? round_away(x + levels.lowest) : unary(U::Floor, x + 0.5);
  } else if (op.scheme == Scheme::MinFirst) {
    x = bounded(round_away(x * per_unit) - (round_away(min * per_unit) - levels.lowest), levels.lowest, levels.highest);
  } else {
    const double bottom = levels.lowest + (op.narrow_range ? 1 : 0);
    const Expr scale = smaller(allowed_by(bottom, min), allowed_by(levels.highest, max));
    min = bottom / scale;
    max = levels.highest / scale;
    x = bounded(x, min, max) * scale;
    x = op.half_to_even ? unary(U::Round, x) : round_away(x);
  }
  return {cast(x, op.dtype), op.axis ? flat(min) : min, op.axis ? flat(max) : max};
}

// The arithmetic of eight-bit graphs needs float64 and int64, so a target that lacks them refuses it.
Expr precise(Expr x) { return cast(x, DType::Float64); }

/// The width of a range with one step more. ONNX Runtime drops a factor that is 1 in float32, so it is never written.
Expr widened_by_a_step(Expr min, Expr max, const Levels& levels) {
  return precise(max - min) * (2 * (levels.steps() + 1) / levels.steps()) / 2;
}

Expr level_of(Expr x, Expr min, Expr max, const Levels& levels) {
  const double count = levels.steps() + 1;
  const Expr scale = count / widened_by_a_step(min, max, levels);
  return select(equal(min, max), 0, round_away(precise(x) * scale) - round_away(precise(min) * scale)) + levels.lowest;
}

Expr value_of(Expr level, Expr min, Expr max, const Levels& levels) {
  const double count = levels.steps() + 1;
  const Expr step = widened_by_a_step(min, max, levels) / count;
  const Expr first = round_away(min / as_float(step)) * as_float(step);
  return select(equal(min, max), min, as_float(precise(first) + (precise(level) - levels.lowest) * step));
}

Expr from_level_of(const ops::LevelOf& op, const In& in) {
  const DType dtype = in.node->output()->dtype();
  const Expr level = level_of(in[0], range_end(in, 1), range_end(in, 2), Levels(op.dtype));
  return cast(bounded(level, Levels(dtype).lowest, Levels(dtype).highest), dtype);
}

Expr from_value_of(const ops::ValueOf& /*op*/, const In& in) {
  return value_of(in[0], range_end(in, 1), range_end(in, 2), Levels(in[0].dtype()));
}

Expr from_requantize(const ops::Requantize& /*op*/, const In& in) {
  constexpr double kOne = 1 << 16;
  const Expr min = range_end(in, 1);
  const Expr max = range_end(in, 2);
  const Expr new_min = range_end(in, 3);
  const Expr new_max = range_end(in, 4);
  if (in[0].dtype() == DType::UInt8) {
    const Levels wide(DType::Int32);
    const auto widened = [&](double level) {
      return level_of(value_of(min.scalar(level), min, max, Levels(DType::UInt8)), new_min, new_max, wide);
    };
    return as_int32(bounded(widened(0) + precise(in[0]) * (widened(1) - widened(0)), wide.lowest, wide.highest));
  }
  const Expr width = precise(new_max - new_min);
  const auto fixed = [&](Expr number) { return as_int64(select(equal(width, 0), 0, number)); };
  const Expr scale = fixed(precise(max - min) * (255 * kOne) / width);
  const Expr offset = fixed(precise((min + max) / 2 * as_float(255 / width) * kOne)) -
                      fixed(round_away(precise(new_min) * 255 * kOne / width)) + kOne / 2;
  const Expr shifted = ops::binary(B::FloorDiv, as_int64(in[0]) * scale, kOne * kOne) + offset;
  return cast(bounded(ops::binary(B::FloorDiv, shifted, kOne), 0, 255), DType::UInt8);
}

}  // namespace

Rules number_rules() {
  return {rule(from_fake_quantize),
          rule(from_dequantize),
          rule(from_quantize),
          rule(from_level_of),
          rule(from_value_of),
          rule(from_requantize),
          rule(from_fake_quantize_scaled)};
}

}  // namespace thaw::exporting
