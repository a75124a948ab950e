// Convolutions, pools and resizes.

#include "export/lower/rules.h"
#include "ops/conv.h"
#include "ops/patches.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;
using ops::Window;

int64_t reach_of(const Window& window, const Ints& kernel, int64_t axis) {
  const int64_t reach = Geometry{window, kernel}.reach(axis);
  require(reach <= INT32_MAX, "its window reaches over {} pixels, which is too many", reach);
  return reach;
}

Window unpadded(Window window) {
  window.same = false;
  window.before = window.after = Ints(window.rank());
  return window;
}

Geometry known_geometry(const In& in) {
  const std::optional<Geometry> geometry = geometry_of(*in.node);
  require(geometry.has_value(), "the shape of its weights is not known");
  return *geometry;
}

/// x with the window's padding written out.
Expr padded(Expr x, const Window& window, const Ints& kernel, Expr filler) {
  if (window.is_valid_padding()) return x;
  Exprs rows{x.ints({0, 0})};
  for (const int64_t axis : iota(window.rank())) {
    const Expr size = dim_of(x, axis + 1);
    const int64_t stride = window.strides[axis];
    const Expr last_start = stride == 1 ? size - 1 : size_div(size - 1, stride) * stride;
    const Expr total = larger(last_start + reach_of(window, kernel, axis) - size, 0);
    rows.push_back(window.same ? stack({size_div(total, 2), total - size_div(total, 2)})
                               : x.ints({window.before[axis], window.after[axis]}));
  }
  rows.push_back(rows[0]);
  return emit(ops::Pad{}, {x, stack(rows), filler});
}

/// Applies `layer` to each group of x's channels and of the last axis of the weights.
Expr by_groups(const In& in, int64_t groups, const std::function<Expr(Expr, Expr)>& layer) {
  constexpr int64_t kMostGroups = 4096;
  require(groups <= kMostGroups, "each of its {} groups would need a layer of its own", groups);
  const Exprs inputs = split(in[0], -1, groups);
  const Exprs weights = split(in[1], -1, groups);
  Exprs results;
  for (const int64_t group : iota(groups)) results.push_back(layer(inputs[group], weights[group]));
  return concat(results, -1);
}

/// The same window over a picture of one row.
Window over_one_row(const Window& line) {
  return {{1, line.strides[0]}, {1, line.dilations[0]}, line.same, {0, line.before[0]}, {0, line.after[0]}};
}

// TFLite has no windows over one axis.
Exprs from_window_over_line(const In& in) {
  if (!in.node->is<ops::Conv, ops::ConvTranspose, ops::Pool>()) return {};
  if (in.target->channels_first || !in[0].type().has_rank(3)) return {};
  Exprs inputs = in;
  inputs[0] = expand_dims(in[0], 1);
  const auto over_line = [&](auto op) {
    op.window = over_one_row(op.window);
    return Exprs{squeeze(emit(op, inputs), {1})};
  };
  if (const auto* pool = in.node->as<ops::Pool>())
    return over_line(ops::Pool{pool->kind, {1, pool->kernel[0]}, pool->window, pool->zero_padded});
  inputs[1] = expand_dims(in[1], 0);
  if (const auto* conv = in.node->as<ops::Conv>()) return over_line(*conv);
  ops::ConvTranspose op = *in.node->as<ops::ConvTranspose>();
  if (op.growth) {
    op.growth = ops::joined({0}, *op.growth);
  } else {
    inputs[2] = concat({slice(as_int64(in[2]), 0, 1), in[2].ints({1}), slice(as_int64(in[2]), 1)}, 0);
  }
  return over_line(op);
}

Expr from_conv(const ops::Conv& op, const In& in) {
  const Geometry geometry = known_geometry(in);
  if (has_open_groups(*in.node)) {
    // One group is assumed, and the Reshape fails on any other number of channels.
    Exprs inputs = in;
    inputs[0] = reshape(in[0], concat({slice(shape_of(in[0]), 0, -1), stack({dim_of(in[1], -2)})}, 0));
    return emit(ops::Conv{op.window, 1}, inputs);
  }
  if (!op.window.is_valid_padding()) {
    Exprs inputs = in;
    inputs[0] = padded(in[0], op.window, geometry.kernel, in[0].scalar(0));
    return emit(ops::Conv{unpadded(op.window), geometry.groups}, inputs);
  }
  require(geometry.groups > 1, kNoSuchOp);
  const Expr result = by_groups(in, geometry.groups, [&](Expr x, Expr w) {
    return emit(ops::Conv{op.window, 1}, {x, w});
  });
  return in.size() > 2 ? result + in[2] : result;
}

/// Puts zeros between the taps.
Expr dilated(Expr weights, const Geometry& geometry) {
  int64_t earlier_taps = 1;
  for (const int64_t axis : iota(geometry.window.rank())) {
    const int64_t reach = reach_of(geometry.window, geometry.kernel, axis);
    require_small_table(earlier_taps, reach);
    earlier_taps *= reach;
    Ints taps(reach, geometry.kernel[axis]);
    for (const int64_t tap : iota(geometry.kernel[axis])) taps[tap * geometry.window.dilations[axis]] = tap;
    weights = gather(padded_after(weights, axis, weights.integer(1)), weights.ints(taps), axis);
  }
  return weights;
}

Expr output_shape(const ops::ConvTranspose& op, const In& in) {
  if (!op.growth) return as_int64(in[2]);
  Exprs sizes{dim_of(in[0], 0)};
  for (const int64_t axis : iota(op.window.rank()))
    sizes.push_back(dim_of(in[0], axis + 1) * op.window.strides[axis] + (*op.growth)[axis]);
  sizes.push_back(dim_of(in[1], -2) * op.groups);
  return stack(sizes);
}

/// Everything that the taps reach, cut to the wanted shape.
Expr cropped_from_full(const ops::ConvTranspose& op, const In& in, const Geometry& geometry) {
  Ints growth;
  Ints margins{0, 0};
  for (const int64_t axis : iota(op.window.rank())) {
    growth.push_back(reach_of(op.window, geometry.kernel, axis) - op.window.strides[axis]);
    margins.insert(margins.end(), {0, op.window.strides[axis]});
  }
  margins.insert(margins.end(), {0, 0});
  const Expr full = emit(ops::ConvTranspose{unpadded(op.window), op.groups, growth}, {in[0], in[1]});
  const Expr shape = output_shape(op, in);
  const Expr starts = op.window.same ? size_div(larger(shape_of(full) - shape, 0), 2)
                                     : full.ints(ops::joined(ops::joined({0}, op.window.before), {0}));
  const Expr extended = emit(ops::Pad{}, {full, reshape(full.ints(margins), {-1, 2})});
  return emit(ops::Slice{}, {extended, starts, shape});
}

Expr from_conv_transpose(const ops::ConvTranspose& op, const In& in) {
  const Geometry geometry = known_geometry(in);
  require(in[0].dtype() == DType::Float32, "the format has no such op for {}", in[0].dtype());
  const auto biased = [&](Expr x) { return in.size() > op.bias_input() ? x + in[op.bias_input()] : x; };
  if (!geometry.is_fixed || !(op.window.same || op.window.is_valid_padding()))
    return biased(cropped_from_full(op, in, geometry));
  require(op.growth || op.groups > 1 || geometry.is_dilated(), kNoSuchOp);

  ops::ConvTranspose plain{op.window};
  plain.window.dilations = Ints(op.window.rank(), 1);
  const Expr shape = concat({slice(output_shape(op, in), 0, -1), expand_dims(dim_of(in[1], -2), 0)}, 0);
  const auto layer = [&](Expr x, Expr w) { return emit(plain, {x, dilated(w, geometry), shape}); };
  return biased(op.groups > 1 ? by_groups(in, op.groups, layer) : layer(in[0], in[1]));
}

// A pool over a volume pools each slice, and then across the slices.
Expr pool_in_two_steps(const ops::Pool& op, Expr x) {
  const auto over = [&](Expr planes, const std::function<Ints(const Ints&, int64_t)>& pick) {
    const Window& all = op.window;
    const Window window{pick(all.strides, 1), pick(all.dilations, 1), all.same, pick(all.before, 0),
                        pick(all.after, 0)};
    return emit(ops::Pool{op.kind, pick(op.kernel, 1), window}, {planes});
  };
  const Expr batch = dim_of(x, 0);
  const Expr depth = dim_of(x, 1);
  const Expr slices = over(reshape(x, stack({batch * depth, dim_of(x, 2), dim_of(x, 3), dim_of(x, 4)})),
                           [](const Ints& all, int64_t) { return ops::part(all, 1); });
  const Expr across = over(reshape(slices, stack({batch, depth, dim_of(slices, 1) * dim_of(slices, 2), dim_of(x, 4)})),
                           [](const Ints& all, int64_t neutral) {
                             return Ints{all[0], neutral};
                           });
  return reshape(across, concat({slice(shape_of(across), 0, 2), slice(shape_of(slices), 1)}, 0));
}

Expr from_pool(const ops::Pool& op, const In& in) {
  const Expr& x = in[0];
  if (op.window.rank() == 3) return pool_in_two_steps(op, x);
  require(!op.window.is_valid_padding(), kNoSuchOp);
  const auto pooled = [&](Expr values, double filler) {
    return emit(ops::Pool{op.kind, op.kernel, unpadded(op.window)},
                {padded(values, op.window, op.kernel, x.scalar(filler))});
  };
  if (op.kind == ops::Pool::Kind::Max) return pooled(x, -kInfinity);
  return pooled(x, 0) / pooled(broadcast_to(x.scalar(1), shape_of(x)), 0);
}

Expr from_patches(const ops::Patches& op, const In& in) {
  const Expr x = padded(in[0], op.window, op.kernel, in[1]);
  const int64_t rank = op.window.rank();
  // Each spatial axis becomes [output, tap].
  Expr taps = x;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    const int64_t stride = op.window.strides[axis];
    const Expr count = size_div(dim_of(x, axis + 1) - reach_of(op.window, op.kernel, axis) + stride, stride);
    const Expr places =
        expand_dims(range_to(count) * stride, 1) + counting(x, op.kernel[axis]) * op.window.dilations[axis];
    taps = gather(taps, places, axis + 1);
  }
  Ints order{0};
  for (const int64_t first : {1, 2}) {
    for (const int64_t axis : iota(rank)) order.push_back(2 * axis + first);
  }
  order.push_back(2 * rank + 1);
  taps = transpose(taps, order);
  return reshape(
      taps,
      concat({slice(shape_of(taps), 0, rank + 1), stack({x.integer(element_count(op.kernel)), dim_of(x, -1)})}, 0));
}

Expr from_dilation(const ops::Dilate& op, const In& in) {
  const Expr patches = emit(ops::Patches{op.kernel, op.window}, {in[0], in[0].scalar(-kInfinity)});
  const Expr sums = patches + reshape(in[1], Ints{element_count(op.kernel), -1});
  return reduce(ops::Reduce::Kind::Max, select(ops::binary(B::Greater, sums, op.lowest), sums, op.lowest), {3});
}

// Of the taps that have the maximum, the first has the least pixel number. A NaN wins only in a window's first tap.
Expr from_arg_max_pool(const ops::ArgMaxPool& op, const In& in) {
  const Expr x = element_size(in[0].dtype()) <= 2 ? as_float(in[0]) : in[0];
  require(is_float(x.dtype()), "the format has no such op for {}", x.dtype());
  const double lowest =
      x.dtype() == DType::Float32 ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest();
  const ops::Patches patches{op.kernel, op.window};
  const Expr area = as_int32(size_between(x, 1, 3));
  const Expr numbers = reshape(range_to(area), stack({x.integer(1), dim_of(x, 1), dim_of(x, 2), x.integer(1)}));
  const Expr pixels = emit(patches, {numbers + 1, area.scalar(0)}) - 1;
  const Expr candidates = select(less(pixels, 0), area, pixels);
  const Expr taps = emit(patches, {x, x.scalar(lowest)});
  const Expr largest = reduce(R::Max, select(less(lowest, taps), taps, lowest), {3}, true);
  const Expr first = reduce(R::Min, candidates, {3});
  const Expr is_first_nan = both(unary(U::IsNan, taps), equal(candidates, expand_dims(first, 3)));
  const Expr wins = ops::binary(B::Or, at_most(largest, taps), is_first_nan);
  const Expr winner = reduce(R::Min, select(wins, candidates, area), {3});
  const Expr pixel = select(equal(winner, area), first, winner);  // None is above minus infinity.
  const Expr channels = as_int32(dim_of(x, 3));
  return as_int64((along(range_to(as_int32(dim_of(x, 0))), 0, 4) * area + pixel) * channels + range_to(channels));
}

// Positions are computed as the reference kernel does, since rounding decides the pixel.
Expr from_resize(const ops::Resize& op, const In& in) {
  require(op.method == ops::Resize::Method::Nearest, kNoSuchOp);
  Expr x = in[0];
  for (const int64_t axis : {1, 2}) {
    const Expr input = as_float(dim_of(x, axis));
    const Expr count = op.factors ? dim_of(x, axis) * (*op.factors)[axis - 1] : item(as_int64(in[1]), axis - 1);
    const bool corners = op.sampling == ops::Sampling::AlignCorners;
    const Expr ends = corners ? as_float(less(1, count)) : input.scalar(0);
    const Expr places = (as_float(range_to(count)) + (op.sampling == ops::Sampling::HalfPixel ? 0.5 : 0)) *
                        ((input - ends) / (as_float(count) - ends));
    x = gather(x, as_int32(smaller(corners ? round_away(places) : unary(U::Floor, places), input - 1)), axis);
  }
  return x;
}

/// Where the crops fall along one axis of the pictures: [boxes, count, 1] for rows, [boxes, 1, count] for columns.
struct Samples {
  Expr inside;
  Expr place;
};

Samples crop_samples(const In& in, int64_t axis) {
  const auto coordinate = [&](int64_t column) { return gather(in[1], reshape(in[1].integer(column), {1, 1}), 1); };
  const Expr from = coordinate(axis - 1);
  const Expr to = coordinate(axis + 1);
  const Expr last = as_float(dim_of(in[0], axis) - 1);
  const Expr count = item(in[3], axis - 1);
  const Expr step = (to - from) * last / larger(as_float(count) - 1, 1);
  const Expr spread = unfused(from * last) + unfused(along(as_float(range_to(count)), axis, 3) * step);
  const bool is_spread = count.constant() && to_int(*count.constant()) > 1;
  const Expr place = is_spread ? spread : select(less(1, count), spread, (from + to) * 0.5 * last);
  const Expr inside = both(ops::binary(B::GreaterEqual, place, 0), ops::binary(B::LessEqual, place, last));
  return {inside, select(inside, place, 0)};
}

// The pictures become one table of pixels, from which the corners of each sample are gathered.
Expr from_crop_and_resize(const ops::CropAndResize& op, const In& in) {
  require(in[1].type().has_rank(2), "its boxes are not a matrix");
  const Samples y = crop_samples(in, 1);
  const Samples x = crop_samples(in, 2);
  const Expr pixels = reshape(as_float(in[0]), stack({in[0].integer(-1), dim_of(in[0], 3)}));
  const Expr first_row = expand_dims(expand_dims(as_int32(in[2]), 1), 2) * as_int32(dim_of(in[0], 1));
  const auto at = [&](Expr row, Expr column) {
    return gather(pixels, (first_row + as_int32(row)) * as_int32(dim_of(in[0], 2)) + as_int32(column));
  };
  const auto between = [](Expr place, const std::function<Expr(Expr)>& read) {
    const Expr low = read(unary(U::Floor, place));
    return low + (read(unary(U::Ceil, place)) - low) * expand_dims(place - unary(U::Floor, place), 3);
  };
  const auto along_row = [&](Expr row) { return between(x.place, [&](Expr column) { return at(row, column); }); };
  const Expr crops = op.method == ops::Resize::Method::Nearest ? at(round_away(y.place), round_away(x.place))
                                                               : between(y.place, along_row);
  return select(expand_dims(both(y.inside, x.inside), 3), crops, op.extrapolation);
}

}  // namespace

Rules window_rules() {
  return {from_window_over_line,   rule(from_conv),    rule(from_conv_transpose),
          rule(from_pool),         rule(from_patches), rule(from_dilation),
          rule(from_arg_max_pool), rule(from_resize),  rule(from_crop_and_resize)};
}

}  // namespace thaw::exporting
