#include "export/lower/rules.h"
#include "ops/blocks.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/shape.h"
#include "ops/sparse.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;

Expr from_slice(const ops::Slice& /*op*/, const In& in) {
  const Expr starts = as_int64(in[1]);
  const Expr sizes = as_int64(in[2]);
  ops::StridedSlice op;
  Expr ends = starts + sizes;
  if (sizes.constant()) {
    const Ints numbers = to_ints(*sizes.constant());
    for (size_t axis = 0; axis < numbers.size(); ++axis) op.end_mask |= numbers[axis] < 0 ? int64_t{1} << axis : 0;
  } else {
    ends = select(less(sizes, 0), shape_of(in[0]), ends);
  }
  return emit(op, {in[0], starts, ends, starts.ints(Ints(in[0].type().rank(), 1))});
}

Expr from_reverse(const ops::Reverse& /*op*/, const In& in) {
  const int64_t rank = in[0].type().rank();
  Ints steps(rank, 1);
  for (const int64_t axis : fixed_ints(in[1].value())) steps[normalize_axis(axis, rank)] = -1;
  const Expr unused = in[0].ints(Ints(rank));
  return emit(ops::StridedSlice{.begin_mask = -1, .end_mask = -1}, {in[0], unused, unused, in[0].ints(steps)});
}

// To channels first, with the pixels as one axis.
Expr from_transpose(const ops::Transpose& /*op*/, const In& in) {
  require(fixed_order(*in.node) == ops::to_channels_first(4) && is_index(in[0].dtype()), kNoSuchOp);
  const Expr& x = in[0];
  const Expr planes = transpose(reshape(x, stack({dim_of(x, 0), size_between(x, 1, 3), dim_of(x, 3)})), {0, 2, 1});
  return reshape(planes, gather(shape_of(x), x.ints(ops::to_channels_first(4))));
}

Expr from_reverse_sequence(const ops::ReverseSequence& op, const In& in) {
  const int64_t rank = in[0].type().rank();
  Ints order{normalize_axis(op.batch_axis, rank), normalize_axis(op.sequence_axis, rank)};
  for (const int64_t axis : iota(rank)) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  Ints back(rank);
  for (const int64_t axis : iota(rank)) back[order[axis]] = axis;
  const Expr steps = expand_dims(range_to(dim_of(in[0], order[1])), 0);
  const Expr lengths = expand_dims(as_int64(in[1]), 1);
  const Expr sources = select(less(steps, lengths), lengths - 1 - steps, steps);
  return transpose(emit(ops::Gather{1}, {transpose(in[0], order), sources, in[0].integer(1)}), back);
}

// The batch axes and the gathered one are merged, and each index is moved to its own part of them.
Expr from_gather(const ops::Gather& op, const In& in) {
  const int64_t rank = in[0].type().rank();
  const int64_t index_rank = in[1].type().rank();
  const int64_t axis = fixed_axis(in[2].value(), rank);
  const int64_t batch = op.batch_dims < 0 ? op.batch_dims + index_rank : op.batch_dims;
  if (in[0].dtype() == DType::String && rank > 1)
    return gather(flat(in[0]), emit(op, {reshape(range_to(size_of(in[0])), shape_of(in[0])), in[1], in[2]}));
  require(batch > 0, kNoSuchOp);
  const Expr x = axis == batch ? in[0] : transpose(in[0], moving(axis, batch, rank));
  const Expr shape = shape_of(x);
  const Expr batch_shape = slice(shape, 0, batch);
  const Expr count = reduce(R::Prod, batch_shape, {0});
  const Expr offsets =
      reshape(range_to(count) * item(shape, batch), concat({batch_shape, x.ints(Ints(index_rank - batch, 1))}, 0));
  const Expr rows = reshape(x, concat({expand_dims(count * item(shape, batch), 0), slice(shape, batch + 1)}, 0));
  const Expr result = gather(rows, as_int64(in[1]) + offsets);
  Ints order = iota(result.type().rank());
  std::rotate(order.begin() + batch, order.begin() + index_rank, order.begin() + index_rank + axis - batch);
  return axis == batch ? result : transpose(result, order);
}

// An index of no numbers picks the whole tensor.
Expr from_gather_nd(const ops::GatherNd& /*op*/, const In& in) {
  require(in[1].type().dim(-1) == 0, "the format has no such op for {}", in[0].dtype());
  return stretched(in[0], concat({slice(shape_of(in[1]), 0, -1), shape_of(in[0])}, 0));
}

Expr padded_with_computed_value(const In& in) {
  const Expr is_own = less(0, emit(ops::Pad{}, {broadcast_to(in[0].with(scalar_tensor(1)), shape_of(in[0])), in[1]}));
  return select(is_own, emit(ops::Pad{}, {in[0], in[1]}), reshape(in[2], Ints{}));
}

// Mirrored padding gathers along each axis.
Expr from_pad(const ops::Pad& op, const In& in) {
  if (in.size() > 2 && !in[2].constant()) return padded_with_computed_value(in);
  require(op.mode != ops::Pad::Mode::Constant, kNoSuchOp);
  const double edge = op.mode == ops::Pad::Mode::Symmetric ? 1 : 0;
  Expr x = in[0];
  for (const int64_t axis : iota(x.type().rank())) {
    const Expr amounts = item(as_int64(in[1]), axis);
    if (amounts.constant() && to_ints(*amounts.constant()) == Ints{0, 0}) continue;
    const Expr size = dim_of(x, axis);
    const Expr place = range_to(size + item(amounts, 0) + item(amounts, 1)) - item(amounts, 0);
    x = gather(x, smaller(larger(place, 0 - edge - place), size * 2 - 2 + edge - place), axis);
  }
  return x;
}

/// `amounts` for the spatial axes, as a table for every axis.
Expr for_all_axes(Expr amounts, int64_t count, int64_t rank) {
  return emit(ops::Pad{}, {as_int64(amounts), reshape(amounts.ints({1, rank - 1 - count, 0, 0}), {2, 2})});
}

Expr from_space_to_batch(const ops::SpaceToBatch& /*op*/, const In& in) {
  const Ints block = fixed_ints(in[1].value());
  const int64_t count = std::ssize(block);
  const int64_t rank = in[0].type().rank();
  const Expr x = emit(ops::Pad{}, {in[0], for_all_axes(in[2], count, rank)});
  Exprs apart{dim_of(x, 0)};
  Exprs merged{dim_of(x, 0) * element_count(block)};
  Ints order;
  for (const int64_t i : iota(count)) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int64_t axis = 1; axis < rank; ++axis) {
    order.push_back(std::ssize(apart));
    apart.push_back(axis <= count ? size_div(dim_of(x, axis), block[axis - 1]) : dim_of(x, axis));
    merged.push_back(apart.back());
    if (axis <= count) apart.push_back(x.integer(block[axis - 1]));
  }
  return reshape(transpose(reshape(x, stack(apart)), order), stack(merged));
}

Expr from_batch_to_space(const ops::BatchToSpace& /*op*/, const In& in) {
  const Ints block = fixed_ints(in[1].value());
  const int64_t count = std::ssize(block);
  const Expr& x = in[0];
  Exprs merged{size_div(dim_of(x, 0), element_count(block))};
  const Expr apart = concat({x.ints(block), stack(merged), slice(shape_of(x), 1)}, 0);
  Ints order{count};
  for (int64_t axis = 1; axis < x.type().rank(); ++axis) {
    order.push_back(count + axis);
    if (axis <= count) order.push_back(axis - 1);
    merged.push_back(dim_of(x, axis) * (axis <= count ? block[axis - 1] : 1));
  }
  const Expr crops = for_all_axes(in[2], count, x.type().rank());
  const Expr starts = gather(crops, x.integer(0), 1);
  return emit(ops::Slice{}, {reshape(transpose(reshape(x, apart), order), stack(merged)), starts,
                             stack(merged) - starts - gather(crops, x.integer(1), 1)});
}

/// Splits the picture's axes in six, of which the third and the fourth swap.
Expr with_blocks_swapped(Expr x, const Exprs& apart, const Exprs& merged) {
  return reshape(transpose(reshape(x, stack(apart)), {0, 1, 3, 2, 4, 5}), stack(merged));
}

Expr from_depth_to_space(const ops::DepthToSpace& op, const In& in) {
  const Expr& x = in[0];
  const Expr block = x.integer(op.block);
  const Expr depth = size_div(dim_of(x, 3), block * block);
  return with_blocks_swapped(x, {dim_of(x, 0), dim_of(x, 1), dim_of(x, 2), block, block, depth},
                             {dim_of(x, 0), dim_of(x, 1) * block, dim_of(x, 2) * block, depth});
}

Expr from_space_to_depth(const ops::SpaceToDepth& op, const In& in) {
  const Expr& x = in[0];
  const Expr block = x.integer(op.block);
  const Expr height = size_div(dim_of(x, 1), block);
  const Expr width = size_div(dim_of(x, 2), block);
  return with_blocks_swapped(x, {dim_of(x, 0), height, block, width, block, dim_of(x, 3)},
                             {dim_of(x, 0), height, width, dim_of(x, 3) * block * block});
}

// The -1 is worked out.
Expr from_reshape(const ops::Reshape& /*op*/, const In& in) {
  const std::optional<int64_t> open = open_axis_beside_empty(*in.node);
  require(open.has_value(), kNoSuchOp);
  const Expr wanted = as_int64(in[1]);
  const Dim known = in.node->output()->type.dim(*open);
  const Dims& given = *in[0].type().dims;
  const int64_t same_axis = std::ranges::find(given, known) - given.begin();
  const auto open_size = [&] {
    if (known.is_number()) return wanted.ints({known.number()});
    if (same_axis < std::ssize(given)) return slice(shape_of(in[0]), same_axis, same_axis + 1);
    return open_size_of(in[0], wanted);
  };
  Exprs sizes;
  for (const int64_t axis : iota(in.node->output()->type.rank()))
    sizes.push_back(axis == *open ? open_size() : slice(wanted, axis, axis + 1));
  return reshape(in[0], concat(sizes, 0));
}

// A size of -1 takes the rest.
Exprs from_split(const ops::Split& op, const In& in) {
  require(in.size() > 2, kNoSuchOp);
  const Expr sizes = as_int64(in[2]);
  const int64_t axis = fixed_axis(in[1].value(), in[0].type().rank());
  const Expr whole = select(less(sizes, 0), dim_of(in[0], axis) - reduce(R::Sum, sizes, {0}) - 1, sizes);
  Exprs parts;
  Expr start = sizes.integer(0);
  for (const int64_t i : iota(op.count)) {
    const Expr end = start + item(whole, i);
    const Expr before = sizes.ints(Ints(axis));
    const int64_t whole_axes = (int64_t{1} << axis) - 1;
    parts.push_back(emit(ops::StridedSlice{whole_axes, whole_axes},
                         {in[0], concat({before, stack({start})}, 0), concat({before, stack({end})}, 0),
                          sizes.ints(Ints(axis + 1, 1))}));
    start = end;
  }
  return parts;
}

Expr from_broadcast_shapes(const ops::BroadcastShapes& /*op*/, const In& in) {
  const Expr rank = larger(size_of(in[0]), size_of(in[1]));
  const auto extended = [&](Expr shape) {
    return concat({broadcast_to(shape.scalar(1), expand_dims(rank - size_of(shape), 0)), shape}, 0);
  };
  return select(equal(extended(in[0]), 1), extended(in[1]), extended(in[0]));
}

/// Without `limit - start`, which may overflow.
Expr integer_count(Expr start, Expr limit, Expr step) {
  if (passes::is_all(step.value(), 1)) return limit - start;
  const auto whole = [&](Expr x) { return ops::binary(B::FloorDiv, x, step); };
  const auto rest = [&](Expr x) { return minus_size(x - whole(x) * step); };
  return whole(limit) - whole(start) + cast(less(rest(limit), rest(start)), step.dtype());
}

// Runtimes add up the steps of a float range, and so drift. They count those of an integer range in floats.
Expr from_range(const ops::Range& /*op*/, const In& in) {
  const DType dtype = in[0].dtype();
  require(is_float(dtype) || is_index(dtype), kNoSuchOp);
  const Expr count = is_float(dtype) ? as_int32(unary(U::Ceil, unary(U::Abs, (in[1] - in[0]) / in[2])))
                                     : integer_count(in[0], in[1], in[2]);
  return in[0] + cast(range_to(count), dtype) * in[2];
}

Expr from_matmul(const ops::MatMul& op, const In& in) {
  const auto oriented = [](Expr x, bool is_transposed) {
    return is_transposed ? transpose(x, moving(x.type().rank() - 1, x.type().rank() - 2, x.type().rank())) : x;
  };
  const Expr a = oriented(in[0], op.transpose_a);
  const Expr b = oriented(in[1], op.transpose_b);
  if (op.transpose_a || op.transpose_b) return matmul(a, b);
  return reduce(R::Sum, expand_dims(a, -1) * expand_dims(b, -3), {-2});
}

Expr from_sparse_to_dense(const ops::SparseToDense& /*op*/, const In& in) {
  Expr indices = as_int64(in[0]);
  if (indices.type().rank() < 2) indices = reshape(indices, {-1, 1});
  const Expr values = broadcast_to(in[2], slice(shape_of(indices), 0, 1));
  return emit(ops::ScatterNd{}, {broadcast_to(in[3], in[1]), indices, values});
}

/// An entry of a slice's bounds or steps, as an int64 that fits in 32 bits.
Expr bound_at(Expr entries, int64_t index) {
  const Expr bound = item(as_int64(entries), index);
  const bool fits = !bound.constant() && (entries.dtype() == DType::Int32 || entries.type().elements);
  return fits ? bound : larger(smaller(bound, PlainSlice::kFar), -PlainSlice::kFar);
}

/// The bounds of a slice, gathered axis by axis.
struct Bounds {
  ops::StridedSlice op;
  Exprs begin;
  Exprs end;
  Exprs steps;

  void add(std::optional<Expr> from, std::optional<Expr> to, Expr step) {
    const Expr far = select(less(0, step), step.integer(PlainSlice::kFar), -PlainSlice::kFar);
    op.begin_mask |= from ? 0 : int64_t{1} << steps.size();
    op.end_mask |= to ? 0 : int64_t{1} << steps.size();
    begin.push_back(from ? *from : larger(0 - far, 0));
    end.push_back(to ? *to : far);
    // XNNPACK reads an end of 0 as "to the end". It leaves longer steps alone, and they give the same nothing.
    const auto is = [](Expr x, int64_t number) { return x.constant() && to_int(*x.constant()) == number; };
    steps.push_back(is(end.back(), 0) && is(step, 1) ? step.integer(2) : step);
  }

  /// Going back from before the first element takes nothing. ONNX would move such a start to that element.
  void end_at_once_before(Expr size) {
    const auto is_not_negative = [](Expr x) { return x.constant() && to_int(*x.constant()) >= 0; };
    if (is_not_negative(begin.back()) || is_not_negative(steps.back())) return;
    end.back() = select(both(less(steps.back(), 0), less(begin.back() + size, 0)), 0, end.back());
  }
};

}  // namespace

Expr slice_per_axis(const ops::StridedSlice& op, const Exprs& in, bool plain) {
  Expr x = in[0];
  const int64_t count = in[3].type().dims_of_rank(1)[0].number();
  require(count <= kMostWrittenAxes, "{} indices are too many", count);
  const auto has = [](int64_t mask, int64_t bit) { return bit <= kMostWrittenAxes && ((mask >> bit) & 1) != 0; };
  int64_t skipped = x.type().rank();
  for (const int64_t i : iota(count)) skipped -= has(op.ellipsis_mask | op.new_axis_mask, i) ? 0 : 1;

  Bounds bounds;
  Ints dropped;
  Ints added;
  const auto take_whole = [&](int64_t axes) {
    for (; axes > 0; --axes) bounds.add(std::nullopt, std::nullopt, x.integer(1));
  };
  for (const int64_t i : iota(count)) {
    const auto entry = [&](size_t input, int64_t mask) {
      return has(mask, i) ? std::nullopt : std::optional(bound_at(in[input], i));
    };
    if (has(op.ellipsis_mask, i)) {
      take_whole(skipped);
    } else if (has(op.new_axis_mask, i)) {
      added.push_back(std::ssize(bounds.steps) + std::ssize(added) - std::ssize(dropped));
    } else if (has(op.shrink_mask, i)) {
      const Expr index = *entry(1, 0);
      dropped.push_back(std::ssize(bounds.steps));
      bounds.add(index, select(equal(index, -1), dim_of(x, dropped.back()), index + 1), x.integer(1));
    } else {
      bounds.add(entry(1, op.begin_mask), entry(2, op.end_mask), *entry(3, 0));
      if (plain) bounds.end_at_once_before(dim_of(x, std::ssize(bounds.steps) - 1));
    }
  }
  take_whole(x.type().rank() - std::ssize(bounds.steps));

  const auto is_one = [](const Expr& step) { return step.constant() && to_int(*step.constant()) == 1; };
  const int64_t all_axes = (int64_t{1} << bounds.steps.size()) - 1;
  if ((bounds.op.begin_mask & bounds.op.end_mask) != all_axes || !std::ranges::all_of(bounds.steps, is_one)) {
    x = emit(plain ? Op(PlainSlice{bounds.op}) : Op(bounds.op),
             {x, stack(bounds.begin), stack(bounds.end), stack(bounds.steps)});
  }
  if (!dropped.empty()) x = squeeze(x, dropped);
  for (const int64_t axis : added) x = expand_dims(x, axis);
  return x;
}

Rules movement_rules() {
  return {rule(from_slice),          rule(from_reverse),         rule(from_reverse_sequence),
          rule(from_gather),         rule(from_gather_nd),       rule(from_pad),
          rule(from_space_to_batch), rule(from_batch_to_space),  rule(from_depth_to_space),
          rule(from_space_to_depth), rule(from_range),           rule(from_broadcast_shapes),
          rule(from_matmul),         rule(from_sparse_to_dense), rule(from_reshape),
          rule(from_split),          rule(from_transpose)};
}

}  // namespace thaw::exporting
