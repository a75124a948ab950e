// Convolutions, pools and resizes.
#include <algorithm>

#include "frontends/tensorflow/translate/extremes.h"
#include "frontends/tensorflow/translate/layers.h"
#include "ops/blocks.h"
#include "ops/control.h"
#include "ops/conv.h"
#include "ops/resize.h"
#include "ops/rules.h"
#include "ops/slice.h"

namespace thaw::tf {
namespace {

using Method = ops::Resize::Method;

int64_t spatial_rank(const Context& c) {
  const int64_t rank = std::ssize(c.attrs().ints("strides")) - 2;
  require(rank >= 1 && rank <= 3, "the attribute 'strides' must have an entry for each axis");
  return rank;
}

Expr convolve(const Context& c, Expr x, Expr weights, int64_t groups = 0) {
  const int64_t rank = spatial_rank(c);
  const ops::Conv op{window_of(c.attrs(), rank), groups};
  return in_channels_last(c.attrs(), rank, x, [&](Expr image) {
    return emit(op, {as_3d_kernels_see(image, op.window, slice(shape_of(weights), 0, rank)), weights});
  });
}

Expr convolution(Context& c) {
  require(c.attrs().integer("batch_dims", 1) == 1, "only one batch axis is supported");
  require(c.attrs().string("filter_format", "HWIO") == "HWIO" && c.attrs().ints("padding_list").empty(),
          ErrorKind::Unsupported, "this form of a fused convolution is not supported");
  return convolve(c, c.input(0), c.input(1));
}

/// [height, width, channels, multiplier] already lies in memory as the weights of a grouped convolution do.
Expr as_grouped(Expr weights) {
  return reshape(weights, concat({slice(shape_of(weights), 0, 2), weights.ints({1, -1})}, 0));
}

Expr depthwise(Context& c) {
  const Dim channels = c.input(1).type().dims_of_rank(4)[2];
  return convolve(c, c.input(0), as_grouped(c.input(1)), channels.is_number() ? channels.number() : 0);
}

Expr deconvolve(Context& c, Expr weights, int64_t groups) {
  const int64_t rank = spatial_rank(c);
  const ops::ConvTranspose op{window_of(c.attrs(), rank), groups};
  return in_channels_last(c.attrs(), rank, c.input(2), [&](Expr x) {
    Expr shape = c.input(0);
    if (shape.type().shape() == Shape{rank}) {
      const Expr channels = expand_dims(dim_of(weights, rank) * static_cast<double>(groups), 0);
      shape = concat({slice(shape_of(x), 0, 1), cast(shape, DType::Int64), channels}, 0);
    } else if (is_channels_first(c.attrs())) {
      shape = gather(shape, x.ints(ops::to_channels_last(rank + 2)));
    }
    return emit(op, {x, weights, shape});
  });
}

Results depthwise_deconvolution(Context& c) {
  const Dim channels = c.input(1).type().dims_of_rank(4)[2];
  require(channels.is_number(), "the number of channels must be known when the model is loaded");
  return deconvolve(c, as_grouped(c.input(1)), channels.number());
}

/// TensorFlow's fused kernel does not refill its 8 MB cache of rows for the next picture, so it gives every picture of
/// a batch the result of the first. Where a picture outgrows the cache, it gives nothing that could be repeated.
Expr mirrored_convolution(Context& c, Expr x, size_t paddings_input) {
  const auto mode = c.attrs().string("mode") == "REFLECT" ? ops::Pad::Mode::Reflect : ops::Pad::Mode::Symmetric;
  using enum ops::Binary::Kind;
  constexpr double kSurelyCached = 1 << 19;
  const Expr first = emit(ops::Pad{mode}, {slice(x, 0, 1), c.input(paddings_input)});
  emit_all(ops::Assert{"TensorFlow computes this op wrongly on a batch of large pictures; run them one by one"},
           {binary(Or, binary(LessEqual, dim_of(x, 0), 1), binary(LessEqual, size_of(first), kSurelyCached))});
  const Expr result = convolve(c, first, c.input(paddings_input + 1));
  return broadcast_to(result, concat({slice(shape_of(x), 0, 1), slice(shape_of(result), 1)}, 0));
}

Expr pool(const Attrs& attrs, ops::Pool::Kind kind, Expr x, int64_t rank) {
  const Ints kernel = axis_list(attrs, "ksize", rank);
  const Ints strides = axis_list(attrs, "strides", rank);
  require(kernel[0] == 1 && strides[0] == 1, ErrorKind::Unsupported, "pooling along the batch is not supported");
  return in_channels_last(attrs, rank, x, [&](Expr image) {
    if (kernel.back() == 1 && strides.back() == 1) {
      const ops::Pool op{kind, ops::spatial(kernel), window_of(attrs, rank)};
      const Expr pooled = emit(op, {as_3d_kernels_see(image, op.window, image.ints(op.kernel))});
      return kind == ops::Pool::Kind::Max && rank == 2 ? with_start_of_halves(Extreme::Maximum, pooled) : pooled;
    }
    // The channels become one more spatial axis.
    ops::Window window = ops::Window::plain(rank + 1);
    window.strides = ops::part(strides, 1);
    window.same = attrs.string("padding") == "SAME";
    const Expr pooled = squeeze(emit(ops::Pool{kind, ops::part(kernel, 1), window}, {expand_dims(image, -1)}), {-1});
    const Ints only_channels = {1, 1, 1, kernel.back()};
    if (kind != ops::Pool::Kind::Max || !is_float(x.dtype()) || kernel != only_channels || strides != kernel)
      return pooled;
    // This kernel of TensorFlow's starts from a window's first element, so a NaN there stays.
    const Expr starts = image.ints(Ints(4));
    const Expr firsts =
        emit(ops::StridedSlice{}, {image, starts, shape_of(pooled) * image.ints(kernel), image.ints(kernel)});
    return binary(ops::Binary::Kind::Maximum, pooled, firsts);
  });
}

Results max_pool_with_inputs(Context& c) {
  if (c.input(1).constant() && c.input(2).constant()) {
    Attrs attrs = c.attrs();
    attrs.set("ksize", {to_ints(*c.input(1).constant()), true});
    attrs.set("strides", {to_ints(*c.input(2).constant()), true});
    return pool(attrs, ops::Pool::Kind::Max, c.input(0), 2);
  }
  const Expr order = c.input(0).ints(is_channels_first(c.attrs()) ? ops::to_channels_last(4) : iota(4));
  return in_channels_last(c.attrs(), 2, c.input(0), [&](Expr x) {
    const ops::FedMaxPool op{c.attrs().string("padding") == "SAME"};
    return with_start_of_halves(Extreme::Maximum, emit(op, {x, gather(c.input(1), order), gather(c.input(2), order)}));
  });
}

Expr resize(Context& c, Method method, std::string_view corners_attribute) {
  const ops::Resize op{method, sampling_of(c.attrs(), corners_attribute)};
  return emit(op, {method == Method::Bilinear ? cast(c.input(0), DType::Float32) : c.input(0), c.input(1)});
}

Results crop_and_resize(Context& c) {
  const std::string method = c.attrs().string("method", "bilinear");
  require(method == "bilinear" || method == "nearest", ErrorKind::Unsupported, "the method '{}' is not supported",
          method);
  const ops::CropAndResize op{method == "nearest" ? Method::Nearest : Method::Bilinear,
                              c.attrs().real("extrapolation_value", 0)};
  return emit(op, {cast(c.input(0), DType::Float32), c.input(1), c.input(2), c.input(3)});
}

template <class BlockOp>
Results move_blocks(Context& c) {
  return in_channels_last(c.attrs(), 2, c.input(0),
                          [&](Expr x) { return emit(BlockOp{c.attrs().integer("block_size")}, {x}); });
}

}  // namespace

void add_convolution_ops(Table& table) {
  table.add("Conv Conv2D Conv3D", convolution);
  table.add("DepthwiseConv2dNative", depthwise);
  table.add("Conv2DBackpropInput Conv3DBackpropInputV2", [](Context& c) { return deconvolve(c, c.input(1), 1); });
  table.add("DepthwiseConv2dNativeBackpropInput", depthwise_deconvolution);
  table.add("_FusedConv2D _FusedConv3D",
            [](Context& c) { return apply_fused_ops(c, convolution(c), is_channels_first(c.attrs())); });
  table.add("_FusedDepthwiseConv2dNative",
            [](Context& c) { return apply_fused_ops(c, depthwise(c), is_channels_first(c.attrs())); });
  table.add("FusedPadConv2D", [](Context& c) { return mirrored_convolution(c, c.input(0), 1); });
  table.add("FusedResizeAndPadConv2D", [](Context& c) {
    return mirrored_convolution(c, cast(resize(c, Method::Bilinear, "resize_align_corners"), c.input(0).dtype()), 2);
  });

  table.add("MaxPool MaxPool3D",
            [](Context& c) { return pool(c.attrs(), ops::Pool::Kind::Max, c.input(0), spatial_rank(c)); });
  table.add("AvgPool AvgPool3D",
            [](Context& c) { return pool(c.attrs(), ops::Pool::Kind::Average, c.input(0), spatial_rank(c)); });
  table.add("MaxPoolV2", max_pool_with_inputs);

  table.add("ResizeBilinear", [](Context& c) { return resize(c, Method::Bilinear, "align_corners"); });
  table.add("ResizeNearestNeighbor", [](Context& c) { return resize(c, Method::Nearest, "align_corners"); });
  table.add("CropAndResize", crop_and_resize);
  table.add("SpaceToDepth", move_blocks<ops::SpaceToDepth>);
  table.add("DepthToSpace", move_blocks<ops::DepthToSpace>);
}

}  // namespace thaw::tf
