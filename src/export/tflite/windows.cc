#include "export/tflite/windows.h"

#include "export/tflite/int8.h"
#include "ops/rules.h"

namespace thaw::exporting::tflite {
namespace {

schema::Padding padding_of(const ops::Window& window) {
  return window.same ? schema::Padding::Same : schema::Padding::Valid;
}

int32_t bias_or_zeros(GraphWriter& w, size_t input, int64_t channels) {
  return input < w.node().inputs().size() ? w.in(input) : w.constant(Tensor(DType::Float32, {channels}));
}

OptionTable volume_options(const ops::Window& window) {
  return schema::Conv3dOptionsT{.padding = padding_of(window),
                                .stride_depth = narrow(window.strides[0]),
                                .stride_width = narrow(window.strides[2]),
                                .stride_height = narrow(window.strides[1]),
                                .dilation_depth = narrow(window.dilations[0]),
                                .dilation_width = narrow(window.dilations[2]),
                                .dilation_height = narrow(window.dilations[1])};
}

/// A table of options, with the fields filled that all windows over pictures have.
template <class Table>
Table picture_options(const ops::Window& window) {
  Table options{.padding = padding_of(window),
                .stride_width = narrow(window.strides[1]),
                .stride_height = narrow(window.strides[0])};
  if constexpr (requires { options.dilation_width; }) {
    options.dilation_width = narrow(window.dilations[1]);
    options.dilation_height = narrow(window.dilations[0]);
  }
  return options;
}

int32_t resized_size(GraphWriter& w, const ops::Resize& op) {
  const Shape shape = *w.result().partial_shape();
  if (shape[1] > 0 && shape[2] > 0) return w.ints({shape[1], shape[2]});
  if (!op.factors) return w.narrowed(1);
  const int32_t size = w.add(Builtin::Slice, {w.shape_of(0), w.ints({1}), w.ints({2})}, index_vector(2));
  return w.add(Builtin::Mul, {size, w.ints(*op.factors)}, index_vector(2));
}

/// XNNPACK's average is wrong for some strided windows of 7 rows or more that are taller than the picture.
bool may_misplace_rows(const Node& pool) {
  const auto& op = *pool.as<ops::Pool>();
  const Dim height = pool.input(0)->type.dim(1);
  return op.kind != kMaxPool && op.window.same && op.window.strides[0] > 1 &&
         op.kernel[0] > (height.is_number() ? height.number() : 6);
}

}  // namespace

void conv(const ops::Conv& op, GraphWriter& w) {
  const auto& rearranged = *w.node().as<Rearranged>();
  const int64_t channels = w.result().dim(-1).number();
  const bool is_depthwise = rearranged.weight_order[0] == 2;
  const Indices inputs = w.is_integer() ? integer_layer_inputs(w, weights_of_convolution(w.node()))
                                        : Indices{w.in(0), w.in(1), bias_or_zeros(w, 2, channels)};
  if (op.window.rank() == 3) return w.write(Builtin::Conv3d, inputs, volume_options(op.window));
  if (!is_depthwise) return w.write(Builtin::Conv2d, inputs, picture_options<schema::Conv2dOptionsT>(op.window));
  auto options = picture_options<schema::DepthwiseConv2dOptionsT>(op.window);
  options.depth_multiplier = narrow(channels / rearranged.geometry.groups);
  w.write(Builtin::DepthwiseConv2d, inputs, options);
}

void conv_transpose(const ops::ConvTranspose& op, GraphWriter& w) {
  const ops::Window& window = op.window;
  const Indices inputs = ops::joined({w.narrowed(2), w.in(1), w.in(0)}, w.all(3));
  if (window.rank() == 3) return w.write(Builtin::Conv3dTranspose, inputs, volume_options(window));
  w.write(Builtin::TransposeConv, inputs, picture_options<schema::TransposeConvOptionsT>(window));
}

void pool(const ops::Pool& op, GraphWriter& w) {
  const Builtin code = op.kind == ops::Pool::Kind::Max ? Builtin::MaxPool2d : Builtin::AveragePool2d;
  auto options = picture_options<schema::Pool2dOptionsT>(op.window);
  options.filter_width = narrow(op.kernel[1]);
  options.filter_height = narrow(op.kernel[0]);
  const Shape shape = *w.result().partial_shape();
  if (shape[0] >= 0 || std::ranges::min(ops::part(shape, 1)) <= 0) return w.write(code, w.all(), options);
  // For an empty batch, XNNPACK leaves the height and width unset.
  w.write(Builtin::Reshape, {w.add(code, w.all(), w.result(), options), w.ints(shape)});
}

void resize(const ops::Resize& op, GraphWriter& w) {
  const bool corners = op.sampling == ops::Sampling::AlignCorners;
  const bool centres = op.sampling == ops::Sampling::HalfPixel;
  const Indices inputs{w.in(0), resized_size(w, op)};
  if (op.method == ops::Resize::Method::Nearest)
    return w.write(Builtin::ResizeNearestNeighbor, inputs,
                   schema::ResizeNearestOptionsT{.align_corners = corners, .half_pixel_centers = centres});
  w.write(Builtin::ResizeBilinear, inputs,
          schema::ResizeBilinearOptionsT{.align_corners = corners, .half_pixel_centers = centres});
}

void lrn(const ops::Lrn& op, GraphWriter& w) {
  w.write(Builtin::LocalResponseNormalization, w.all(),
          schema::LrnOptionsT{.radius = narrow(op.radius), .bias = op.bias, .alpha = op.alpha, .beta = op.beta});
}

bool takes_window(const Node& node) {
  const std::optional<Geometry> geometry = geometry_of(node);
  if (!geometry || !(geometry->window.same || geometry->window.is_valid_padding())) return false;
  const int64_t rank = geometry->window.rank();
  for (const int64_t axis : iota(rank)) {
    if (geometry->reach(axis) > INT32_MAX) return false;
  }
  if (node.as<ops::Pool>()) return rank == 2 && !geometry->is_dilated() && !may_misplace_rows(node);
  if (const auto* op = node.as<ops::ConvTranspose>())
    return rank >= 2 && !op->growth && op->groups == 1 && !geometry->is_dilated();
  return rank == 2 || (rank == 3 && geometry->groups == 1);
}

}  // namespace thaw::exporting::tflite
