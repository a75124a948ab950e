#include "export/openvino/windows.h"

#include <array>

#include "export/openvino/int8.h"
#include "ops/rules.h"

namespace thaw::exporting::openvino {
namespace {

Attributes window_attributes(const Geometry& geometry) {
  return {{"strides", geometry.window.strides},
          {"pads_begin", geometry.before},
          {"pads_end", geometry.padding_after()},
          {"auto_pad", geometry.is_fixed ? "explicit" : "same_upper"}};
}

/// Whether an op that may be or begin an activation reads the value, once that has been moved.
bool reaches_arithmetic(const Value* value) {
  return std::ranges::any_of(value->uses(), [](const Use& use) {
    const Node& reader = *use.node;
    if (own_op(reader).moves(0))
      return use.input == 0 && reader.output_count() == 1 && reaches_arithmetic(reader.output());
    return reader.is<ops::Unary, ops::Binary, ops::Clamp, ops::PRelu>();
  });
}

/// Where a window fits just once the stride means nothing, and oneDNN may go wrong unless it is 1.
Geometry without_idle_strides(Geometry geometry, const Type& x) {
  for (const int64_t axis : iota(geometry.window.rank())) {
    if (geometry.is_fixed && x.dim(axis + 2) + geometry.before[axis] + geometry.after[axis] == geometry.reach(axis))
      geometry.window.strides[axis] = 1;
  }
  return geometry;
}

Port reshaped(GraphWriter& w, size_t input, const Shape& shape) {
  if (const Tensor* tensor = w.node().input(input)->constant()) return w.constant(tensor->reshaped(shape));
  return w.add({"Reshape"}, {w.in(input), w.ints(shape)}, {{"special_zero", false}});
}

/// Groups get an axis of their own in the weights, and the bias is a layer of its own.
void convolve(GraphWriter& w, Kind plain, Kind grouped, const Geometry& geometry, Attributes attributes, size_t bias) {
  attributes = ops::joined(attributes, window_attributes(geometry));
  attributes.emplace_back("dilations", geometry.window.dilations);
  Shape shape = *w.type(1).shape();
  Shape per_channel(shape.size(), 1);
  per_channel[1] = w.node().as<Rearranged>()->op.is<ops::Conv>() ? shape[0] : shape[1] * geometry.groups;
  const int64_t inner_axes = std::ssize(shape) - 1;
  shape[0] /= geometry.groups;
  if (geometry.groups > 1) shape.insert(shape.begin(), geometry.groups);
  const Kind kind = geometry.groups > 1 ? grouped : plain;
  if (w.node().as<Rearranged>()->is_integer) {
    const IntegerWeights weights = IntegerWeights::of_convolution(w.node(), 0);
    const Port sums = w.write(kind, {w.in(0), dequantized(w, weights, shape, inner_axes)}, attributes)[0];
    return add_bias(w, sums, weights, per_channel);
  }
  const Port product = w.write(kind, {w.in(0), geometry.groups > 1 ? reshaped(w, 1, shape) : w.in(1)}, attributes)[0];
  if (bias < w.node().inputs().size())
    w.write({"Add"}, {product, reshaped(w, bias, per_channel)}, {{"auto_broadcast", "numpy"}});
}

}  // namespace

void conv(const ops::Conv& /*op*/, GraphWriter& w) {
  convolve(w, {"Convolution"}, {"GroupConvolution"},
           without_idle_strides(w.node().as<Rearranged>()->geometry, w.type(0)), {}, 2);
}

void conv_transpose(const ops::ConvTranspose& op, GraphWriter& w) {
  const Geometry& geometry = w.node().as<Rearranged>()->geometry;
  convolve(w, {"ConvolutionBackpropData"}, {"GroupConvolutionBackpropData"}, geometry,
           {{"output_padding", geometry.output_padding()}}, op.bias_input());
}

void pool(const ops::Pool& op, GraphWriter& w) {
  const Geometry& geometry = w.node().as<Rearranged>()->geometry;
  Attributes attributes =
      ops::joined(window_attributes(geometry), {{"kernel", geometry.kernel}, {"rounding_type", "floor"}});
  const bool is_max = op.kind == ops::Pool::Kind::Max;
  if (!is_max) attributes.emplace_back("exclude-pad", true);
  const Port pooled = w.write({is_max ? "MaxPool" : "AvgPool"}, w.all(), attributes)[0];
  // OpenVINO would apply an activation before the pool, even one that falls in places, as Swish and GELU do.
  if (is_max && reaches_arithmetic(w.node().output()))
    w.write({"Maximum"}, {pooled, w.constant(scalar_tensor(-std::numeric_limits<float>::infinity()))});
}

void resize(const ops::Resize& op, GraphWriter& w) {
  const bool is_nearest = op.method == ops::Resize::Method::Nearest;
  constexpr std::array kSamplings{"asymmetric", "align_corners", "half_pixel"};
  const Port amounts = op.factors ? w.constant(converted(vector_tensor(*op.factors), DType::Float32)) : w.in(1);
  w.write({"Interpolate", 11}, {w.in(0), amounts, w.ints({2, 3})},
          {{"mode", is_nearest ? "nearest" : "linear_onnx"},
           {"shape_calculation_mode", op.factors ? "scales" : "sizes"},
           {"coordinate_transformation_mode", kSamplings.at(is_nearest ? 0 : static_cast<size_t>(op.sampling))},
           {"nearest_mode", "floor"},
           {"pads_begin", Ints(4)},
           {"pads_end", Ints(4)}});
}

void lrn(const ops::Lrn& op, GraphWriter& w) {
  const int64_t size = 2 * op.radius + 1;
  w.write({"LRN"}, {w.in(0), w.ints({1})},
          {{"size", size}, {"alpha", op.alpha * static_cast<float>(size)}, {"beta", op.beta}, {"bias", op.bias}});
}

}  // namespace thaw::exporting::openvino
