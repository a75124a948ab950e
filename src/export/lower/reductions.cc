// Ops that combine elements, along an axis or by the ids of their rows.

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/ragged.h"
#include "ops/segment.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;
using Segments = ops::SegmentReduce::Kind;

Expr from_reduce(const ops::Reduce& op, const In& in) {
  if (in[1].type().shape() == Shape{0}) return in[0];
  require(op.kind == R::Mean, "the format has no such op for {}", in[0].dtype());
  const Exprs parts = sum_and_count(op, in[0], in[1]);
  return parts[0] / parts[1];
}

Expr from_cumulative(const ops::Cumulative& op, const In& in) {
  const int64_t rank = in[0].type().rank();
  const int64_t axis = fixed_axis(in[1].value(), rank);
  const Expr steps = range_to(dim_of(in[0], axis)) * (op.reverse ? -1 : 1);
  const Expr counts = less(along(steps, axis + 1, rank + 1), along(steps, axis, rank + 1) + (op.exclusive ? 0 : 1));
  return reduce(op.product ? R::Prod : R::Sum, select(counts, expand_dims(in[0], axis), op.product ? 1 : 0),
                {axis + 1});
}

// The first place that has the extreme.
Expr from_arg_extreme(const ops::ArgExtreme& op, const In& in) {
  require(in[0].dtype() == DType::Int64, kNoSuchOp);
  const Expr extreme = emit(ops::Reduce{op.largest ? R::Max : R::Min, true}, in);
  return emit(ops::ArgExtreme{true, op.dtype}, {as_int32(equal(in[0], extreme)), in[1]});
}

/// What a segment without rows gets.
Expr start_of(Segments kind, Expr like) {
  if (kind != Segments::Max && kind != Segments::Min) return like.scalar(kind == Segments::Product ? 1 : 0);
  std::optional<Expr> result;
  dispatch(kReals, like.dtype(), [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    result = like.with(scalar_tensor(kind == Segments::Max ? Limits::lowest() : Limits::max()));
  });
  return *result;
}

Expr from_plain_segments(const PlainSegments& op, const In& in) {
  const Expr start = start_of(op.kind, in[0]);
  const Expr ids = expand_dims(in[1], 1);
  if (in.target->scatters_elements) {
    const Expr starts = broadcast_to(start, stack({as_int64(in[2]), dim_of(in[0], 1)}));
    return emit(ScatterElements{op.kind}, {starts, stretched(ids, shape_of(in[0])), in[0]});
  }
  // Without a scatter for this dtype, every row is compared with every place.
  const std::map<Segments, R> reductions{
      {Segments::Sum, R::Sum}, {Segments::Product, R::Prod}, {Segments::Max, R::Max}, {Segments::Min, R::Min}};
  return reduce(reductions.at(op.kind), select(equal(along(range_to(in[2]), 0, 3), ids), in[0], start), {1});
}

/// [count, columns] from a matrix and int32 ids. One more segment takes the rows with negative ids, and one more row
/// keeps the runtime from meeting an empty tensor.
Expr combined_rows(Segments kind, Expr rows, Expr ids, Expr count) {
  const Expr places = concat({ids + (count - ids) * as_int32(less(ids, 0)), expand_dims(count, 0)}, 0);
  const Expr all = emit(PlainSegments{{kind}}, {padded_after(rows, 0, rows.integer(1)), places, count + 1});
  return first_along(all, 0, count);
}

/// A maximum starts from the lowest finite number. This gives minus infinity back to the segments that have nothing
/// else, and likewise for a minimum.
Expr with_infinities(Segments kind, Expr result, Expr rows, Expr ids, Expr count) {
  if (!is_float(rows.dtype())) return result;
  const Expr infinity = rows.scalar((kind == Segments::Max ? -1 : 1) * std::numeric_limits<double>::infinity());
  const Expr others = combined_rows(Segments::Sum, 1 - as_int32(equal(rows, infinity)), ids, count);
  return select(equal(others, 0), infinity, result);
}

Expr from_segments(const ops::SegmentReduce& op, const In& in) {
  const Expr& data = in[0];
  const Expr ids = flat(as_int32(in[1]));
  const Expr count = in.size() > 2 ? as_int32(reshape(in[2], Ints{}))
                                   : reduce(R::Max, concat({ids, as_int32(ids.ints({-1}))}, 0), {0}) + 1;
  const Expr rows = as_matrix(data, in[1].type().rank());
  const bool is_mean = op.kind == Segments::Mean || op.kind == Segments::SqrtN;
  const bool is_narrow = is_integer(data.dtype()) && element_size(data.dtype()) <= 2;
  Expr result = combined_rows(is_mean ? Segments::Sum : op.kind, is_narrow ? as_int32(rows) : rows, ids, count);
  if (is_narrow && op.kind == Segments::Max) result = larger(result, as_int32(start_of(op.kind, data)));
  if (is_narrow && op.kind == Segments::Min) result = smaller(result, as_int32(start_of(op.kind, data)));
  result = cast(result, data.dtype());

  const Expr sizes = combined_rows(Segments::Sum, expand_dims(zeros_like(ids) + 1, 1), ids, count);
  const Expr divisor = cast(larger(sizes, 1), data.dtype());
  if (is_mean) result = result / (op.kind == Segments::Mean ? divisor : unary(U::Sqrt, divisor));
  if (op.sorted && op.kind >= Segments::Max)
    result = select(equal(sizes, 0), 0, with_infinities(op.kind, result, rows, ids, count));
  return reshape(result, concat({expand_dims(as_int64(count), 0), slice(shape_of(data), in[1].type().rank())}, 0));
}

Expr from_bincount(const ops::Bincount& op, const In& in) {
  const Expr values = as_int32(in[0]);
  const Expr bins = as_int32(reshape(in[1], Ints{}));
  const bool has_rows = op.per_row && values.type().has_rank(2);
  const Expr rows = has_rows ? as_int32(dim_of(values, 0)) : bins.scalar(1);
  const Expr places = has_rows ? values + expand_dims(range_to(rows) * bins, 1) : values;
  const Expr ids = flat((places + 1) * as_int32(less(in[0], cast(bins, in[0].dtype()))) - 1);
  // Weights that are empty are all 1, which may be known only during the run.
  const Expr ones = broadcast_to(in[2].scalar(1), shape_of(ids));
  const Expr weights = op.binary ? ones : first_along(concat({flat(in[2]), ones}, 0), 0, dim_of(ids, 0));
  const Expr sums = emit(ops::SegmentReduce{}, {weights, ids, rows * bins});
  return reshape(op.binary ? smaller(sums, 1) : sums, has_rows ? stack({rows, bins}) : stack({bins}));
}

Expr from_scatter(const ops::ScatterNd& op, const In& in) {
  using Combine = ops::ScatterNd::Combine;
  const int64_t depth = in[0].type().rank() + in[1].type().rank() - 1 - in[2].type().rank();
  const Expr x = as_matrix(in[0], depth);
  const Expr indices = as_matrix(as_int32(in[1]), in[1].type().rank() - 1);
  const Expr updates = reshape(in[2], stack({dim_of(indices, 0), dim_of(x, 1)}));
  Expr ids =
      depth == 0 ? broadcast_to(indices.scalar(0), slice(shape_of(indices), 0, 1)) : gather(indices, x.integer(0), 1);
  for (int64_t axis = 1; axis < depth; ++axis)
    ids = ids * as_int32(dim_of(in[0], axis)) + gather(indices, x.integer(axis), 1);
  const Expr count = as_int32(dim_of(x, 0));
  const auto combined = [&](Segments kind, Expr rows) { return emit(ops::SegmentReduce{kind}, {rows, ids, count}); };
  const auto result = [&]() {
    switch (op.combine) {
      case Combine::Add: return x + combined(Segments::Sum, updates);
      case Combine::Sub: return x - combined(Segments::Sum, updates);
      case Combine::Mul: return x * combined(Segments::Product, updates);
      case Combine::Max:
      case Combine::Min: {
        const Segments kind = op.combine == Combine::Max ? Segments::Max : Segments::Min;
        const Expr rows = concat({x, updates}, 0);
        const Expr places = concat({range_to(count), ids}, 0);
        const Expr extremes = emit(ops::SegmentReduce{kind}, {rows, places, count});
        // A place without updates may hold a NaN.
        const Expr is_untouched = equal(combined(Segments::Sum, expand_dims(zeros_like(ids) + 1, 1)), 0);
        return select(is_untouched, x, with_infinities(kind, extremes, rows, places, count));
      }
      default:
        if (indices.type().dim(0) == 1) return select(equal(expand_dims(range_to(count), 1), ids), updates, x);
        // The updates follow x's own rows, and each place takes the last row that is meant for it.
        const Expr last = combined(Segments::Max, range_to(as_int32(dim_of(ids, 0))) + count);
        return gather(concat({x, updates}, 0), larger(last, range_to(count)));
    }
  };
  return reshape(result(), shape_of(in[0]));
}

Exprs from_partition(const ops::Partition& op, const In& in) {
  const Expr ids = flat(in[1]);
  const Expr rows = reshape(in[0], concat({shape_of(ids), slice(shape_of(in[0]), in[1].type().rank())}, 0));
  Exprs parts;
  for (const int64_t id : iota(op.count)) parts.push_back(gather(rows, flat(emit(ops::NonZero{}, {equal(ids, id)}))));
  return parts;
}

Expr from_stitch(const ops::Stitch& /*op*/, const In& in) {
  const size_t parts = in.size() / 2;
  Exprs ids;
  Exprs rows;
  for (size_t i = 0; i < parts; ++i) {
    ids.push_back(flat(as_int32(in[i])));
    const Expr row_shape = slice(shape_of(in[parts + i]), in[i].type().rank());
    if (i == 0) rows.push_back(broadcast_to(in[parts].scalar(0), concat({row_shape.ints({1}), row_shape}, 0)));
    rows.push_back(reshape(in[parts + i], concat({shape_of(ids.back()), row_shape}, 0)));
  }
  const Expr all = concat(ids, 0);
  const Expr count = reduce(R::Max, concat({all, as_int32(all.ints({-1}))}, 0), {0}) + 1;
  const Expr last = emit(ops::SegmentReduce{Segments::Max}, {range_to(as_int32(size_of(all))) + 1, all, count});
  return gather(concat(rows, 0), larger(last, 0));
}

// A value's row is the number of rows that start at or before it, less one.
Expr from_row_ids(const ops::RowIds& /*op*/, const In& in) {
  const Expr splits = as_int32(in[0]);
  const Expr count = as_int32(reshape(in[1], Ints{}));
  const Expr starting = emit(ops::SegmentReduce{}, {zeros_like(splits) + 1, splits, count + 1});
  return first_along(as_int64(emit(ops::Cumulative{}, {starting, count.integer(0)}) - 1), 0, count);
}

Exprs from_ragged_range(const ops::RaggedRange& /*op*/, const In& in) {
  const Expr shape = broadcast_shape({flat(in[0]), flat(in[1]), flat(in[2])});
  const Expr starts = stretched(in[0], shape);
  const Expr steps = stretched(in[2], shape);
  const Expr lengths = larger(is_float(steps.dtype()) ? unary(U::Ceil, (in[1] - starts) / steps)
                                                      : 0 - ops::binary(B::FloorDiv, starts - in[1], steps),
                              0);
  const Expr splits = emit(ops::Cumulative{.exclusive = true},
                           {as_int32(padded_after(lengths, 0, shape.integer(1))), shape.integer(0)});
  const Expr total = gather(splits, item(shape, 0));
  const Expr rows = emit(ops::RowIds{}, {as_int64(splits), as_int64(total)});
  const Expr places = cast(range_to(total) - gather(splits, rows), starts.dtype());
  return {as_int64(splits), gather(starts, rows) + places * gather(steps, rows)};
}

}  // namespace

Rules reduction_rules() {
  return {rule(from_reduce),   rule(from_cumulative), rule(from_arg_extreme), rule(from_plain_segments),
          rule(from_segments), rule(from_bincount),   rule(from_scatter),     rule(from_partition),
          rule(from_stitch),   rule(from_row_ids),    rule(from_ragged_range)};
}

}  // namespace thaw::exporting
