// For models whose answer is a derivative by their input, such as the forces of a potential or a saliency map.
#include "frontends/tensorflow/translate/layers.h"
#include "frontends/tensorflow/translate/resampling.h"
#include "frontends/tensorflow/translate/rows.h"
#include "ops/gather.h"
#include "ops/patches.h"
#include "ops/segment.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using enum ops::Unary::Kind;

/// The axes along which each of two shapes was stretched, or has size 1.
Results stretched_axes(Context& c) {
  const Expr rank = binary(Maximum, size_of(c.input(0)), size_of(c.input(1)));
  Exprs results;
  for (const Expr& shape : c.inputs(0, 2)) {
    const Expr ones = broadcast_to(shape.scalar(1), expand_dims(rank - size_of(shape), 0));
    const Expr axes = emit(ops::NonZero{}, {binary(Equal, concat({ones, shape}, 0), 1)});
    results.push_back(cast(reshape(axes, {-1}), shape.dtype()));
  }
  return results;
}

/// (axis, shapes...): where each part of a concatenation starts.
Results concat_offsets(Context& c) {
  const Expr rank = size_of(c.input(1));
  const Expr is_joined =
      cast(binary(Equal, range_to(rank), binary(FloorMod, cast(c.input(0), DType::Int64), rank)), c.input(1).dtype());
  Exprs offsets{is_joined * 0};
  for (size_t i = 1; i + 1 < c.input_count(); ++i) offsets.push_back(offsets.back() + c.input(i) * is_joined);
  return offsets;
}

Results bias_gradient(Context& c) {
  const Expr axes = range_to(rank_of(c.input(0)));
  const Expr others =
      is_channels_first(c.attrs()) ? concat({slice(axes, 0, 1), slice(axes, 2)}, 0) : slice(axes, 0, -1);
  return emit(ops::Reduce{ops::Reduce::Kind::Sum}, {c.input(0), others});
}

/// A tensor of this shape in which each element is its own position.
Expr positions_in(Expr shape) { return reshape(range_to(reduce(ops::Reduce::Kind::Prod, shape, {0})), shape); }

/// Sums each value into the position that it came from. Those of a negative position came from padding.
Expr sent_back(Expr values, Expr positions, Expr shape) {
  const Expr size = reduce(ops::Reduce::Kind::Prod, shape, {0});
  return reshape(emit(ops::SegmentReduce{}, {broadcast_to(values, shape_of(positions)), positions, size}), shape);
}

ops::Patches pool_windows(const Context& c, int64_t rank) {
  return {spatial_list(c.attrs(), "ksize", rank), window_of(c.attrs(), rank)};
}

template <int kRank>
Results average_pool_gradient(Context& c) {
  const Expr given = cast(c.input(0), DType::Int64);
  const Expr shape = is_channels_first(c.attrs()) ? gather(given, given.ints(ops::to_channels_last(kRank + 2))) : given;
  const Expr taps = emit(pool_windows(c, kRank), {positions_in(shape), shape.integer(-1)});
  return in_channels_last(c.attrs(), kRank, c.input(1), [&](Expr dy) {
    const Expr count = reduce(ops::Reduce::Kind::Sum, cast(binary(GreaterEqual, taps, 0), dy.dtype()), {-2}, true);
    return sent_back(expand_dims(dy, -2) / count, taps, shape);
  });
}

/// Unlike the 2-D kernel, TensorFlow gives the gradient to every element that is about as large as the maximum.
Results max_pool_3d_gradient(Context& c) {
  const auto arranged = [&](Expr x) {
    return is_channels_first(c.attrs()) ? transpose(x, ops::to_channels_last(5)) : x;
  };
  const Expr x = arranged(c.input(0));
  const Expr taps = emit(pool_windows(c, 3), {positions_in(shape_of(x)), x.integer(-1)});
  const Expr gap = unary(Abs, emit(pool_windows(c, 3), {x, x.scalar(0)}) - expand_dims(arranged(c.input(1)), -2));
  return in_channels_last(c.attrs(), 3, c.input(2), [&](Expr dy) {
    return sent_back(select(binary(Less, gap, 1e-5), expand_dims(dy, -2), 0), taps, shape_of(x));
  });
}

Results mirror_pad_gradient(Context& c) {
  const auto mode = c.attrs().string("mode") == "REFLECT" ? ops::Pad::Mode::Reflect : ops::Pad::Mode::Symmetric;
  const Expr shape = shape_of(c.input(0)) - reduce(ops::Reduce::Kind::Sum, cast(c.input(1), DType::Int64), {1});
  return sent_back(c.input(0), emit(ops::Pad{mode}, {positions_in(shape), c.input(1)}), shape);
}

/// Resizes a picture of one column to this size, as its op resizes one of the two axes.
using ColumnResizer = std::function<Expr(Expr column, Expr size, int64_t axis)>;

/// A resize multiplies each axis by a matrix, which is what it makes of the identity. The zeros of that matrix are left
/// out, or they would spread one infinity over the whole picture.
Expr resize_gradient(Expr dy, Expr size, const ColumnResizer& resize) {
  for (const int64_t axis : {0, 1}) {
    const Expr count = wide(gather(size, size.integer(axis)));
    const Expr pixels = range_to(count);
    const Expr identity = cast(binary(Equal, reshape(pixels, {1, -1, 1, 1}), pixels), DType::Float32);
    const Expr matrix = squeeze(resize(identity, stack({dim_of(dy, axis + 1), dy.integer(1)}), axis), {0, 2});
    const Expr taps = emit(ops::NonZero{}, {matrix});
    const Expr weights = cast(reshape(emit(ops::GatherNd{}, {matrix, taps}), {-1, 1, 1, 1}), dy.dtype());
    const Ints axis_first = axis == 0 ? Ints{1, 0, 2, 3} : Ints{2, 1, 0, 3};
    const Expr terms = gather(transpose(dy, axis_first), gather(taps, taps.integer(0), 1)) * weights;
    dy = transpose(emit(ops::SegmentReduce{}, {terms, gather(taps, taps.integer(1), 1), count}), axis_first);
  }
  return dy;
}

ColumnResizer by_op(const Op& op) {
  return [op](Expr column, Expr size, int64_t /*axis*/) { return ops::emit(op, {column, size}); };
}

/// For the ops that take (dy, x, ...).
Expr resize_gradient(const Context& c, const ColumnResizer& resize) {
  return cast(resize_gradient(c.input(0), slice(shape_of(c.input(1)), 1, 3), resize), c.input(1).dtype());
}

/// (dy, x, scale, translation)
Results scaling_gradient(Context& c) {
  return resize_gradient(c, [&](Expr column, Expr size, int64_t axis) {
    const auto along = [&](Expr pair, double neutral) {
      return stack({gather(pair, pair.integer(axis)), pair.scalar(neutral)});
    };
    return emit(scaling_of(c.attrs()), {column, size, along(c.input(2), 1), along(c.input(3), 0)});
  });
}

/// (dy, boxes, the image of each box, the images' shape). A crop of the pixels' coordinates tells where each sample
/// lay.
Results crop_gradient(Context& c) {
  const ops::CropAndResize crop{c.attrs().choice<ops::Resize::Method>("method", {"nearest", "bilinear"}, "bilinear"),
                                -1};
  const Expr dy = c.input(0);
  const Expr shape = wide(c.input(3));
  const Expr grid_shape = slice(shape, 0, 3);
  const Expr grid = reshape(cast(all_indices(grid_shape), DType::Float32), concat({grid_shape, dy.ints({3})}, 0));
  const Expr samples = emit(crop, {grid, c.input(1), c.input(2), slice(shape_of(dy), 1, 3)});
  const Expr owners = broadcast_to(reshape(wide(c.input(2)), {-1, 1, 1}), slice(shape_of(dy), 0, 3));
  Exprs places{owners};
  Exprs terms{dy};
  for (const int64_t axis : {1, 2}) {
    const Expr size = gather(shape, shape.integer(axis));
    const Expr at = gather(samples, shape.integer(axis), 3);
    const Expr share = expand_dims(at - unary(Floor, at), -1);
    for (size_t i = 0, count = places.size(); i < count; ++i) {
      places.push_back(places[i] * size + binary(Minimum, wide(unary(Ceil, at)), size - 1));
      terms.push_back(select(binary(Greater, share, 0), terms[i] * share, 0));
      places[i] = places[i] * size + wide(unary(Floor, at));
      terms[i] = terms[i] * (1 - share);
    }
  }
  const Expr is_inside = binary(GreaterEqual, gather(samples, shape.integer(1), 3), 0);
  const Expr pixels = reduce(ops::Reduce::Kind::Prod, grid_shape, {0});
  const Expr sums = emit(ops::SegmentReduce{}, {stack(terms), select(is_inside, stack(places), -1), pixels});
  return cast(reshape(sums, shape), c.attrs().dtype("T"));
}

/// (x, dy, the positions of the maxima)
Results argmax_pool_gradient(Context& c) {
  const Expr shape = shape_of(c.input(0));
  const Expr each = reduce(ops::Reduce::Kind::Prod, slice(shape, 1), {0});
  const Expr firsts = reshape(range_to(dim_of(c.input(0), 0)) * each, {-1, 1, 1, 1});
  const Expr places = c.attrs().flag("include_batch_in_index", false) ? wide(c.input(2)) : wide(c.input(2)) + firsts;
  check(binary(And, binary(GreaterEqual, places, firsts), binary(Less, places, firsts + each)),
        "the position of a maximum is outside its picture");
  return sent_back(c.input(1), places, shape);
}

/// (dy, x, scale, mean, variance) -> the gradients by x, the scale and the offset
Results batch_norm_gradient(Context& c) {
  const bool channels_first = is_channels_first(c.attrs());
  const Expr scale = c.input(2);
  const Expr dy = cast(c.input(0), scale.dtype());
  const Expr axes = range_to(rank_of(dy));
  const Expr others = channels_first ? concat({slice(axes, 0, 1), slice(axes, 2)}, 0) : slice(axes, 0, -1);
  const auto total = [&](Expr x) { return emit(ops::Reduce{ops::Reduce::Kind::Sum}, {x, others}); };
  const auto spread = [&](Expr vector) { return along_channels(vector, dy, channels_first); };

  const Expr factor = unary(Rsqrt, c.input(4) + c.attrs().real("epsilon", 1e-4F));
  const Expr standardized = (cast(c.input(1), scale.dtype()) - spread(c.input(3))) * spread(factor);
  const Expr by_scale = total(dy * standardized);
  const Expr by_offset = total(dy);
  Expr by_standardized = dy;
  if (c.attrs().flag("is_training", true)) {
    const Expr count = cast(size_of(dy) / size_of(scale), scale.dtype());
    by_standardized = dy - spread(by_offset / count) - standardized * spread(by_scale / count);
  }
  const Expr unused = scale.with(Tensor(scale.dtype(), {0}));
  return Exprs{cast(by_standardized * spread(scale * factor), c.input(0).dtype()), by_scale, by_offset, unused, unused};
}

/// (dy, x, y)
Results local_response_gradient(Context& c) {
  const Expr dy = c.input(0);
  const Expr x = c.input(1);
  const double alpha = c.attrs().real("alpha", 1);
  const double beta = c.attrs().real("beta", 0.5F);
  const Expr channels = range_to(dim_of(x, -1));
  const Expr is_near =
      binary(LessEqual, unary(Abs, expand_dims(channels, 1) - channels), c.attrs().integer("depth_radius", 5));
  const Expr window = cast(is_near, x.dtype());
  const Expr norm = c.attrs().real("bias", 1) + alpha * matmul(x * x, window);
  return dy * binary(Pow, norm, -beta) - 2 * alpha * beta * x * matmul(dy * c.input(2) / norm, window);
}

}  // namespace

void add_gradient_ops(Table& table) {
  const auto add = [&](std::string_view ops, Expr (*formula)(Expr, Expr)) {
    table.add(ops, [=](Context& c) { return formula(c.input(0), c.input(1)); });
  };
  add("ReluGrad", [](Expr dy, Expr x) { return dy * cast(binary(Greater, x, 0), dy.dtype()); });
  add("Relu6Grad",
      [](Expr dy, Expr x) { return dy * cast(binary(And, binary(Greater, x, 0), binary(Less, x, 6)), dy.dtype()); });
  add("EluGrad", [](Expr dy, Expr y) { return select(binary(Less, y, 0), dy * (y + 1), dy); });
  add("SeluGrad",
      [](Expr dy, Expr y) { return dy * select(binary(Less, y, 0), y + 1.7580993408473768, 1.0507009873554805); });
  add("SoftplusGrad", [](Expr dy, Expr x) { return dy * unary(Sigmoid, x); });
  add("SoftsignGrad", [](Expr dy, Expr x) { return dy / unary(Square, 1 + unary(Abs, x)); });
  add("TanhGrad", [](Expr y, Expr dy) { return dy * (1 - conjugate(y * y)); });
  add("SigmoidGrad", [](Expr y, Expr dy) { return dy * conjugate(y * (1 - y)); });
  add("SqrtGrad", [](Expr y, Expr dy) { return dy * 0.5 / conjugate(y); });
  add("RsqrtGrad", [](Expr y, Expr dy) { return dy * -0.5 * conjugate(y * y * y); });
  add("ReciprocalGrad InvGrad", [](Expr y, Expr dy) { return unary(Neg, dy) * conjugate(y * y); });
  table.add("LeakyReluGrad", [](Context& c) {
    return select(binary(Greater, c.input(1), 0), c.input(0), c.input(0) * c.attrs().real("alpha", 0.2F));
  });
  table.add("AvgPoolGrad", average_pool_gradient<2>);
  table.add("AvgPool3DGrad", average_pool_gradient<3>);
  table.add("MaxPool3DGrad", max_pool_3d_gradient);
  table.add("MirrorPadGrad", mirror_pad_gradient);
  table.add("CropAndResizeGradImage", crop_gradient);
  table.add("MaxPoolGradWithArgmax", argmax_pool_gradient);
  table.add("ResizeBicubicGrad", [](Context& c) {
    return resize_gradient(c, by_op(ops::ResizeFiltered{ops::ResizeFiltered::Filter::Bicubic, sampling_of(c.attrs())}));
  });
  table.add("ResizeBilinearGrad", [](Context& c) {
    return resize_gradient(c, by_op(ops::Resize{ops::Resize::Method::Bilinear, sampling_of(c.attrs())}));
  });
  table.add("ResizeNearestNeighborGrad", [](Context& c) {
    return resize_gradient(c.input(0), c.input(1),
                           by_op(ops::Resize{ops::Resize::Method::Nearest, sampling_of(c.attrs())}));
  });
  table.add("ScaleAndTranslateGrad", scaling_gradient);
  table.add("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", batch_norm_gradient);
  table.add("LRNGrad", local_response_gradient);
  table.add("BiasAddGrad", bias_gradient);
  table.add("BroadcastGradientArgs", stretched_axes);
  table.add("ConcatOffset", concat_offsets);
}

}  // namespace thaw::tf
