// Distinct elements, and what else an embedding of sparse ids needs.

#include "ops/sparse.h"

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/search.h"
#include "ops/segment.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using Segments = ops::SegmentReduce::Kind;

Expr length_of(Expr x) { return as_int32(dim_of(x, 0)); }

/// The positions of the numbers in ascending order, and of equal ones in their own. None may be NaN. One more is sorted
/// to the end, so that there always is one.
Expr ascending_order(Expr keys) {
  const bool are_floats = is_float(keys.dtype());
  const Expr last =
      keys.dtype() == DType::Int64 ? keys.integer(INT64_MIN) : keys.scalar(are_floats ? -kInfinity : INT32_MIN);
  const Expr flipped = concat({(are_floats ? 0 : -1) - keys, expand_dims(last, 0)}, 0);
  return first_along(emit_all(ops::TopK{}, {flipped, length_of(flipped)})[1], 0, length_of(keys));
}

Expr by_segment(Segments kind, Expr values, Expr ids, Expr count) {
  return emit(ops::SegmentReduce{kind}, {values, ids, count});
}

Expr occurrences(Expr ids, Expr count) { return by_segment(Segments::Sum, zeros_like(as_int32(ids)) + 1, ids, count); }
/// Each value at its place, where the places are a permutation.
Expr placed(Expr values, Expr places) { return by_segment(Segments::Sum, values, places, length_of(places)); }
Expr running_count(Expr flags) { return emit(ops::Cumulative{}, {as_int32(flags), flags.integer(0)}); }

/// For each key, the least of the labels of the keys that equal it.
Expr least_label_alike(Expr keys, Expr labels) {
  const Expr count = length_of(keys);
  const Expr order = ascending_order(keys);
  const Expr sorted = gather(keys, order);
  const Expr runs = running_count(ops::binary(B::NotEqual, sorted, gather(sorted, larger(range_to(count) - 1, 0))));
  return placed(gather(by_segment(Segments::Min, gather(labels, order), runs, count), runs), order);
}

/// For each element of a vector, the int32 position of the first that equals it. A NaN has its own.
Expr first_alike(Expr x) {
  require(x.type().has_rank(1), "the format has no such op for slices of a tensor");
  require(is_integer(x.dtype()) || is_float(x.dtype()), "the format has no such op for {}", x.dtype());
  const Expr positions = range_to(length_of(x));
  if (is_integer(x.dtype()))
    return least_label_alike(element_size(x.dtype()) <= 2 ? as_int32(x) : as_int64(x), positions);
  if (is_half(x.dtype())) x = as_float(x);
  const Expr is_nan = unary(U::IsNan, x);
  // TensorFlow takes a denormal for 0.
  const double least =
      x.dtype() == DType::Float32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const Expr keys = select(at_most(least, unary(U::Abs, x)), x, 0);
  return select(is_nan, positions, least_label_alike(keys, select(is_nan, length_of(x), positions)));
}

Exprs from_unique(const ops::Unique& /*op*/, const In& in) {
  const Expr firsts = first_alike(in[0]);
  const Expr is_first = equal(firsts, range_to(length_of(firsts)));
  const Expr positions = flat(emit(ops::NonZero{}, {is_first}));
  const Expr which = gather(running_count(is_first), firsts) - 1;
  return {positions, as_int64(which), as_int64(occurrences(which, length_of(positions)))};
}

// With the excluded elements put in front, what is kept has its first equal behind them.
Expr from_not_in(const ops::NotIn& /*op*/, const In& in) {
  const Expr excluded = length_of(in[1]);
  const Expr firsts = gather(first_alike(concat({in[1], in[0]}, 0)), range_to(length_of(in[0])) + excluded);
  return flat(emit(ops::NonZero{}, {at_most(excluded, firsts)}));
}

Exprs from_sparse_reshape(const ops::SparseReshape& /*op*/, const In& in) {
  const auto product = [](Expr sizes) { return reduce(R::Prod, sizes, {0}); };
  const auto strides = [](Expr sizes) { return emit(ops::Cumulative{true, true, true}, {sizes, sizes.integer(0)}); };
  const Expr shape = select(less(in[2], 0), product(in[1]) / product(larger(in[2], 1)), in[2]);
  const Expr sizes = larger(shape, 1);
  const Expr positions = reduce(R::Sum, in[0] * strides(in[1]), {1}, true);
  return {ops::binary(B::Mod, positions / strides(sizes), sizes), shape};
}

Exprs from_fill_empty_rows(const ops::SparseFillEmptyRows& /*op*/, const In& in) {
  const auto rows_of = [](Expr indices) { return as_int32(gather(indices, indices.integer(0), 1)); };
  const Expr is_empty = equal(occurrences(rows_of(in[0]), as_int32(item(in[2], 0))), 0);
  const Expr empty_rows = emit(ops::NonZero{}, {is_empty});
  const Expr indices = concat({in[0], padded_after(empty_rows, 1, dim_of(in[0], 1) - 1)}, 0);
  const Expr values = concat({in[1], broadcast_to(in[3], slice(shape_of(empty_rows), 0, 1))}, 0);
  const Expr order = ascending_order(rows_of(indices));
  const Expr places = placed(range_to(length_of(order)), order);
  return {gather(indices, order), gather(values, order), is_empty, as_int64(first_along(places, 0, length_of(in[1])))};
}

}  // namespace

Rules sparse_rules() {
  return {rule(from_unique), rule(from_not_in), rule(from_sparse_reshape), rule(from_fill_empty_rows)};
}

}  // namespace thaw::exporting
