// The rarer ops on pictures: resampling filters, patches, morphology and unpooling.

#include "frontends/tensorflow/translate/extremes.h"
#include "frontends/tensorflow/translate/layers.h"
#include "frontends/tensorflow/translate/resampling.h"
#include "frontends/tensorflow/translate/rows.h"
#include "ops/gather.h"
#include "ops/patches.h"
#include "ops/resample.h"
#include "ops/segment.h"
#include "ops/warp.h"

namespace thaw::tf {
namespace {

using namespace ops;

template <ResizeFiltered::Filter kFilter>
Results resize_filtered(const Context& c) {
  return emit_all(ResizeFiltered{kFilter, sampling_of(c.attrs())}, {cast(c.input(0), DType::Float32), c.input(1)});
}

Results scale_and_translate(const Context& c) {
  return emit_all(scaling_of(c.attrs()), {cast(c.input(0), DType::Float32), c.input(1), c.input(2), c.input(3)});
}

/// For dtypes that float32 cannot hold. Each pixel's coordinates are warped in its place, and then fetch it.
Expr warp_by_coordinates(const Warp& op, Expr images, Expr transforms, Expr size, Expr fill) {
  const Expr grid_shape = slice(shape_of(images), 0, 3);
  const Expr grid = reshape(cast(all_indices(grid_shape), DType::Float32), concat({grid_shape, images.ints({3})}, 0));
  const Expr sources = wide(emit(op, {grid, transforms, size, grid.scalar(-1)}));
  const Expr is_outside = binary(Binary::Kind::Less, reduce(Reduce::Kind::Min, sources, {3}, true), 0);
  // An image without pixels gains one, so that there is always something to fetch.
  const Expr padded = emit(Pad{}, {images, images.with(Tensor({4, 2}, Ints{0, 0, 0, 1, 0, 1, 0, 0})), fill});
  return select(is_outside, fill, emit(GatherNd{}, {padded, binary(Binary::Kind::Maximum, sources, 0)}));
}

/// The first version, from tf.contrib, may lack the size.
Results projective_transform(const Context& c) {
  const Expr images = c.input(0);
  const Warp op{c.attrs().choice<Resize::Method>("interpolation", {"NEAREST", "BILINEAR"}, ""),
                c.attrs().choice<Warp::Border>("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, "CONSTANT")};
  const Expr size = c.input_count() > 2 ? c.input(2) : slice(shape_of(images), 1, 3);
  const Expr fill = c.input_count() > 3 ? cast(c.input(3), images.dtype()) : images.scalar(0);
  const DType dtype = images.dtype();
  const bool is_wide = dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::Float64;
  // TensorFlow copies the nearest pixel, but interpolates in float32.
  if (is_wide && op.method == Resize::Method::Nearest) return warp_by_coordinates(op, images, c.input(1), size, fill);
  return cast(emit(op, {cast(images, DType::Float32), c.input(1), size, fill}), images.dtype());
}

/// These ops call their dilations `rates`.
Window window_with_rates(const Context& c) {
  Window window = window_of(c.attrs(), 2);
  window.dilations = spatial_list(c.attrs(), "rates", 2);
  return window;
}

template <int kRank>
Results extract_patches(const Context& c) {
  const Expr x = c.input(0);
  const Patches op{spatial_list(c.attrs(), "ksizes", kRank),
                   kRank == 2 ? window_with_rates(c) : window_of(c.attrs(), kRank)};
  const Expr patches = emit(op, {x, x.scalar(0)});
  const Expr depth = dim_of(patches, -2) * dim_of(patches, -1);
  return reshape(patches, concat({slice(shape_of(patches), 0, -2), expand_dims(depth, 0)}, 0));
}

Results dilation(const Context& c) {
  const Expr x = c.input(0);
  const Expr filter = c.input(1);
  const std::optional<Shape> sizes = to_shape(filter.type().dims_of_rank(3));
  require(sizes.has_value(), "the filter's shape must be known, but is {}", filter.type());
  require(is_float(x.dtype()), ErrorKind::Unsupported, "{} is not supported here", x.dtype());
  return emit(Dilate{{(*sizes)[0], (*sizes)[1]}, window_with_rates(c), start_of(Extreme::Maximum, x.dtype())},
              {x, filter});
}

Results max_pool_with_argmax(const Context& c) {
  const Expr x = c.input(0);
  Expr places = emit(ArgMaxPool{spatial_list(c.attrs(), "ksize", 2), window_of(c.attrs(), 2)}, {x});
  const Expr largest = gather(reshape(x, Ints{-1}), places);
  if (!c.attrs().flag("include_batch_in_index", false)) {
    places = binary(Binary::Kind::Mod, places, reduce(Reduce::Kind::Prod, slice(shape_of(x), 1), {0}));
  }
  return Exprs{largest, cast(places, c.attrs().dtype("Targmax", DType::Int64))};
}

/// Models use this gradient to unpool: each value goes back to where its maximum came from.
Results max_pool_grad(const Context& c) {
  Attrs attrs = c.attrs();
  if (c.input_count() > 3) {
    attrs.set("ksize", {c.constant_ints(3), true});
    attrs.set("strides", {c.constant_ints(4), true});
  }
  const Expr x = is_channels_first(attrs) ? transpose(c.input(0), to_channels_last(4)) : c.input(0);
  const Expr places = emit(ArgMaxPool{spatial_list(attrs, "ksize", 2), window_of(attrs, 2)}, {x});
  return in_channels_last(attrs, 2, c.input(2), [&](Expr values) {
    return reshape(emit(SegmentReduce{}, {values, places, size_of(x)}), shape_of(x));
  });
}

}  // namespace

void add_filter_ops(Table& table) {
  table.add("Dilation2D", dilation);
  table.add("ExtractImagePatches", extract_patches<2>);
  table.add("ExtractVolumePatches", extract_patches<3>);
  table.add("ImageProjectiveTransform ImageProjectiveTransformV2 ImageProjectiveTransformV3", projective_transform);
  table.add("MaxPoolGrad MaxPoolGradV2", max_pool_grad);
  table.add("MaxPoolWithArgmax", max_pool_with_argmax);
  table.add("ResizeArea", resize_filtered<ResizeFiltered::Filter::Area>);
  table.add("ResizeBicubic", resize_filtered<ResizeFiltered::Filter::Bicubic>);
  table.add("ScaleAndTranslate", scale_and_translate);
}

}  // namespace thaw::tf
