// Quantized weights, simulated quantization, and the eight-bit graphs that graph_transforms writes.

#include "ops/quantization.h"

#include "frontends/tensorflow/translate/layers.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/resample.h"

namespace thaw::tf {
namespace {

using namespace ops;

Scheme scheme_of(const Context& c) {
  return c.attrs().choice<Scheme>("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}, "MIN_COMBINED");
}

std::optional<int64_t> channel_axis(const Context& c) {
  const int64_t axis = c.attrs().integer("axis", -1);
  return axis == -1 ? std::nullopt : std::optional(axis);
}

Results quantize(const Context& c) {
  return emit_all(Quantize{.dtype = c.attrs().dtype("T"),
                           .scheme = scheme_of(c),
                           .least_range = c.attrs().real("ensure_minimum_range", 0.01),
                           .narrow_range = c.attrs().flag("narrow_range", false),
                           .half_to_even = c.attrs().string("round_mode", "") == "HALF_TO_EVEN",
                           .axis = channel_axis(c)},
                  c.inputs(0, 3));
}

Results dequantize(const Context& c) {
  const Dequantize op{scheme_of(c), c.attrs().flag("narrow_range", false), channel_axis(c)};
  return cast(emit(op, c.inputs(0, 3)), c.attrs().dtype("dtype", DType::Float32));
}

FakeQuantize fake_quantize_op(const Context& c) {
  return {.bits = c.attrs().integer("num_bits", 8), .narrow_range = c.attrs().flag("narrow_range", false)};
}

Results fake_quant_args(const Context& c) {
  const double min = c.attrs().real("min", -6);
  const double max = c.attrs().real("max", 6);
  require(min < max, "the range from {} to {} is empty", min, max);
  const Expr x = c.input(0);
  return emit(fake_quantize_op(c), {x, x.scalar(min), x.scalar(max)});
}

Results fake_quant_vars(const Context& c) {
  FakeQuantize op = fake_quantize_op(c);
  op.divides = true;
  return emit(op, c.inputs(0, 3));
}

Results fake_quant_per_channel(const Context& c) {
  FakeQuantize op = fake_quantize_op(c);
  op.axis = -1;
  return emit(op, c.inputs(0, 3));
}

/// The first version has its range as attributes, and the third has its bits as an input.
template <int kVersion>
Results quantize_and_dequantize(const Context& c) {
  const Expr x = c.input(0);
  const Expr min = kVersion == 1 ? x.scalar(c.attrs().real("input_min", 0)) : c.input(1);
  const Expr max = kVersion == 1 ? x.scalar(c.attrs().real("input_max", 0)) : c.input(2);
  const Expr bits = kVersion == 3 ? c.input(3) : x.integer(c.attrs().integer("num_bits", 8));
  const FakeQuantizeScaled op{.is_signed = c.attrs().flag("signed_input", true),
                              .narrow_range = c.attrs().flag("narrow_range", false),
                              .half_to_even = c.attrs().string("round_mode", "") != "HALF_UP",
                              .range_given = c.attrs().flag("range_given", kVersion == 3),
                              .axis = channel_axis(c)};
  return emit(op, {x, min, max, bits});
}

// Eight-bit graphs pass each tensor on as levels of Scheme::MinFirst, followed by the two ends of their range.

struct Quantized {
  Expr levels;
  Expr min;
  Expr max;

  Exprs parts() const { return {levels, min, max}; }
  Exprs with_levels(Expr other) const { return {other, min, max}; }
  Expr level_of(Expr value, bool clamped = true) const {
    return emit(LevelOf{levels.dtype(), clamped}, {value, min, max});
  }
  /// As int32, with zero at level 0.
  Expr centred() const { return cast(levels, DType::Int32) - level_of(min.scalar(0), false); }
  Expr step() const { return (max - min) / 255; }
};

Quantized quantized_input(const Context& c, size_t levels, size_t min, size_t max) {
  return {c.input(levels), reshape(c.input(min), Ints{}), reshape(c.input(max), Ints{})};
}

Quantized only_input(const Context& c) { return quantized_input(c, 0, 1, 2); }

std::pair<Quantized, Quantized> two_inputs(const Context& c) {
  const std::pair both{quantized_input(c, 0, 2, 3), quantized_input(c, 1, 4, 5)};
  require(both.first.levels.dtype() == DType::UInt8 && both.second.levels.dtype() == DType::UInt8,
          "only quint8 inputs are supported");
  return both;
}

Expr maximum(const Operand& a, const Operand& b) { return binary(Binary::Kind::Maximum, a, b); }
Expr minimum(const Operand& a, const Operand& b) { return binary(Binary::Kind::Minimum, a, b); }
Expr magnitude(Expr min, Expr max) { return maximum(unary(Unary::Kind::Abs, min), unary(Unary::Kind::Abs, max)); }

/// Through float32, to the levels of another range and type.
Expr through_floats(const Quantized& x, DType dtype, Expr min, Expr max) {
  return emit(Quantize{.dtype = dtype}, {emit(Dequantize{}, x.parts()), min, max});
}

/// `op` sums products of levels, so one level of its result is the product of its inputs' steps.
Exprs quantized_product(const Context& c, const Op& op) {
  const auto [a, b] = two_inputs(c);
  const Expr step = a.step() * b.step();
  return {emit(op, {a.centred(), b.centred()}), step * -0x1p31, step * 0x1p31};
}

Results quantized_conv(const Context& c) { return quantized_product(c, Conv{window_of(c.attrs(), 2), 1}); }

Results quantized_matmul(const Context& c) {
  return quantized_product(c, MatMul{c.attrs().flag("transpose_a", false), c.attrs().flag("transpose_b", false)});
}

Results quantized_mul(const Context& c) { return quantized_product(c, Binary{Binary::Kind::Mul}); }

Results quantized_add(const Context& c) {
  const auto [a, b] = two_inputs(c);
  const Expr max = magnitude(minimum(a.min, b.min), maximum(a.max, b.max)) * 0x1p14;
  const Expr min = 0 - max;
  // TensorFlow converts the first operand that is a single number with more care than it does a tensor.
  const auto is_single = [](const Quantized& x) { return x.levels.type().dims && product(*x.levels.type().dims) == 1; };
  const auto widened = [&](const Quantized& x, bool single) {
    return single ? emit(LevelOf{DType::Int32}, {emit(ValueOf{}, x.parts()), min, max})
                  : emit(Requantize{}, {x.levels, x.min, x.max, min, max});
  };
  return Exprs{widened(a, is_single(a)) + widened(b, is_single(b) && !is_single(a)), min, max};
}

Results quantized_bias_add(const Context& c) {
  const Quantized x = quantized_input(c, 0, 2, 3);
  const Quantized bias = quantized_input(c, 1, 4, 5);
  const Expr max = maximum(magnitude(x.min, x.max), magnitude(bias.min, bias.max)) * 0x1p17;
  const Expr min = 0 - max;
  const Quantized wide{through_floats(x, DType::Int32, min, max), min, max};
  return wide.with_levels(wide.levels + (through_floats(bias, DType::Int32, min, max) + wide.level_of(max.scalar(0))));
}

Exprs quantized_relu(const Context& c) {
  const Quantized x = only_input(c);
  return x.with_levels(maximum(x.levels, x.level_of(x.min.scalar(0))));
}

Results quantized_relu6(const Context& c) {
  const Quantized x = only_input(c);
  return x.with_levels(minimum(quantized_relu(c)[0], x.level_of(x.min.scalar(6))));
}

Results quantized_reshape(const Context& c) {
  const Quantized x = quantized_input(c, 0, 2, 3);
  return x.with_levels(reshape(x.levels, c.input(1)));
}

Results quantized_max_pool(const Context& c) {
  const Quantized x = only_input(c);
  const Pool pool{Pool::Kind::Max, spatial_list(c.attrs(), "ksize", 2), window_of(c.attrs(), 2)};
  return x.with_levels(cast(emit(pool, {cast(x.levels, DType::Float32)}), x.levels.dtype()));
}

Results quantized_average_pool(const Context& c) {
  const Quantized x = only_input(c);
  require(x.levels.dtype() == DType::UInt8, "only quint8 inputs are supported");
  const Pool pool{Pool::Kind::Average, spatial_list(c.attrs(), "ksize", 2), window_of(c.attrs(), 2)};
  // The mean is rounded down. The nudge keeps a whole one from falling, and is too small to lift any other.
  return x.with_levels(cast(emit(pool, {cast(x.levels, DType::Float64)}) + 1e-10, DType::UInt8));
}

Results quantized_resize(const Context& c) {
  const Quantized x = quantized_input(c, 0, 2, 3);
  const Sampling sampling = sampling_of(c.attrs());
  const Op op = is_float(x.levels.dtype()) ? Op(Resize{Resize::Method::Bilinear, sampling}) : ResizeLevels{sampling};
  return x.with_levels(emit(op, {x.levels, c.input(1)}));
}

Results quantized_concat(const Context& c) {
  const size_t count = (c.input_count() - 1) / 3;
  const auto part = [&](size_t i) { return quantized_input(c, 1 + i, 1 + count + i, 1 + 2 * count + i); };
  const DType dtype = part(0).levels.dtype();
  Expr min = minimum(part(0).min, 0);
  Expr max = part(0).max;
  for (size_t i = 1; i < count; ++i) {
    min = minimum(min, part(i).min);
    max = maximum(max, part(i).max);
  }
  if (dtype != DType::UInt8) {
    max = magnitude(min, max);
    min = 0 - max;
  }
  Exprs inputs = {c.input(0)};
  for (size_t i = 0; i < count; ++i) {
    const Quantized x = part(i);
    const Expr same_range =
        binary(Binary::Kind::And, binary(Binary::Kind::Equal, x.min, min), binary(Binary::Kind::Equal, x.max, max));
    inputs.push_back(select(same_range, x.levels, through_floats(x, dtype, min, max)));
  }
  return Exprs{emit(Concat{}, inputs), min, max};
}

Results quantized_instance_norm(const Context& c) {
  const Quantized x = only_input(c);
  const Expr levels = cast(x.levels, DType::Float32);
  const Expr centred = x.step() * (levels - reduce(Reduce::Kind::Mean, levels, {1, 2}, true));
  const Expr variance = reduce(Reduce::Kind::Mean, centred * centred, {1, 2}, true);
  const Expr normal = centred * unary(Unary::Kind::Rsqrt, variance + c.attrs().real("variance_epsilon", 1e-5));

  const bool given = c.attrs().flag("output_range_given", false);
  const auto range_end = [&](std::string_view attribute, Reduce::Kind extreme) {
    const float stated = c.attrs().real(attribute, 0);
    return given ? normal.scalar(stated) : reduce(extreme, normal, {0, 1, 2, 3});
  };
  const Expr min = range_end("given_y_min", Reduce::Kind::Min);
  const Expr max = range_end("given_y_max", Reduce::Kind::Max);
  return emit_all(Quantize{}, {normal, min, maximum(max, min + c.attrs().real("min_separation", 1e-3))});
}

/// The range that the levels really use, grown to hold zero at its low end.
Exprs requantization_range(const Context& c) {
  const Quantized x = only_input(c);
  const auto extreme = [&](Reduce::Kind kind) {
    return emit(ValueOf{}, x.with_levels(reduce(kind, reshape(x.levels, Ints{-1}), {0})));
  };
  return {minimum(extreme(Reduce::Kind::Min), 0), extreme(Reduce::Kind::Max)};
}

Exprs requantized(const Context& c, Expr min, Expr max) {
  const Quantized x = only_input(c);
  require(x.levels.dtype() == DType::Int32 && c.attrs().dtype("out_type") == DType::UInt8,
          "only qint32 to quint8 is supported");
  return {emit(Requantize{}, {x.levels, x.min, x.max, min, max}), min, max};
}

Results requantize(const Context& c) { return requantized(c, c.input(3), c.input(4)); }

Results shrink_range(const Context& c) {
  const Exprs range = requantization_range(c);
  return requantized(c, range[0], range[1]);
}

}  // namespace

void add_quantization_ops(Table& table) {
  table.add("Dequantize", dequantize);
  table.add("FakeQuantWithMinMaxArgs", fake_quant_args);
  table.add("FakeQuantWithMinMaxVars", fake_quant_vars);
  table.add("FakeQuantWithMinMaxVarsPerChannel", fake_quant_per_channel);
  table.add("QuantizeAndDequantize", quantize_and_dequantize<1>);
  table.add("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", quantize_and_dequantize<2>);
  table.add("QuantizeAndDequantizeV3", quantize_and_dequantize<3>);
  table.add("QuantizeDownAndShrinkRange", shrink_range);
  table.add("QuantizeV2", quantize);
  table.add("QuantizedAdd", quantized_add);
  table.add("QuantizedAvgPool", quantized_average_pool);
  table.add("QuantizedBiasAdd", quantized_bias_add);
  table.add("QuantizedConcat", quantized_concat);
  table.add("QuantizedConv2D", quantized_conv);
  table.add("QuantizedInstanceNorm", quantized_instance_norm);
  table.add("QuantizedMatMul", quantized_matmul);
  table.add("QuantizedMaxPool", quantized_max_pool);
  table.add("QuantizedMul", quantized_mul);
  table.add("QuantizedRelu", quantized_relu);
  table.add("QuantizedRelu6", quantized_relu6);
  table.add("QuantizedReshape", quantized_reshape);
  table.add("QuantizedResizeBilinear", quantized_resize);
  table.add("RequantizationRange", requantization_range);
  table.add("Requantize", requantize);
}

}  // namespace thaw::tf
