// What an embedding of sparse ids needs.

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

/// The positions of the integers in ascending order, and of equal ones in their own. One more is sorted to the end,
/// so that there always is one.
Expr ascending_order(Expr keys) {
  const Expr last = keys.dtype() == DType::Int32 ? keys.scalar(INT32_MIN) : keys.integer(INT64_MIN);
  const Expr flipped = concat({-1 - keys, expand_dims(last, 0)}, 0);
  return first_along(emit_all(ops::TopK{}, {flipped, length_of(flipped)})[1], 0, length_of(keys));
}

Expr by_segment(Segments kind, Expr values, Expr ids, Expr count) {
  return emit(ops::SegmentReduce{kind}, {values, ids, count});
}

Expr occurrences(Expr ids, Expr count) { return by_segment(Segments::Sum, zeros_like(as_int32(ids)) + 1, ids, count); }
/// Each value at its place, where the places are a permutation.
Expr placed(Expr values, Expr places) { return by_segment(Segments::Sum, values, places, length_of(places)); }
Expr running_count(Expr flags) { return emit(ops::Cumulative{}, {as_int32(flags), flags.integer(0)}); }

Exprs from_unique(const ops::Unique& /*op*/, const In& in) {
  require(in[0].type().has_rank(1) && is_integer(in[0].dtype()), "the format has no such op for {}", in[0].dtype());
  const Expr x = element_size(in[0].dtype()) <= 2 ? as_int32(in[0]) : as_int64(in[0]);
  const Expr count = length_of(x);
  const Expr order = ascending_order(x);
  const Expr sorted = gather(x, order);
  const Expr runs = running_count(ops::binary(B::NotEqual, sorted, gather(sorted, larger(range_to(count) - 1, 0))));
  const Expr first_alike = placed(gather(by_segment(Segments::Min, order, runs, count), runs), order);
  const Expr is_first = equal(first_alike, range_to(count));
  const Expr positions = flat(emit(ops::NonZero{}, {is_first}));
  const Expr which = gather(running_count(is_first), first_alike) - 1;
  return {positions, as_int64(which), as_int64(occurrences(which, length_of(positions)))};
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

Rules sparse_rules() { return {rule(from_unique), rule(from_sparse_reshape), rule(from_fill_empty_rows)}; }

}  // namespace thaw::exporting
