// Arithmetic, slices and sets of sparse tensors.
#include "frontends/tensorflow/translate/sparse_tensor.h"

#include <limits>

#include "core/spending.h"
#include "ops/gather.h"
#include "ops/rules.h"
#include "ops/search.h"
#include "ops/segment.h"
#include "ops/sparse.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using Reduction = ops::Reduce::Kind;

SparseTensor sorted(const SparseTensor& x) { return x.picked(emit(ops::SortRows{}, {x.indices})); }

/// True at these axes, which may count from the end.
Expr axis_mask(Expr axes, Expr rank) {
  const Expr all = wide(reshape(axes, {-1, 1}));
  check(binary(And, binary(Less, all, rank), binary(GreaterEqual, all, 0 - rank)), "an axis is beyond the rank");
  const Expr hits = cast(binary(Equal, binary(FloorMod, all, rank), range_to(rank)), DType::Int64);
  return binary(Greater, reduce(Reduction::Sum, hits, {0}), 0);
}

void check_ascending(Expr indices) {
  check(binary(Equal, emit(ops::SortRows{}, {indices}), range_to(dim_of(indices, 0))),
        "the indices of a sparse tensor are out of order. Sort them with tf.sparse.reorder.");
}

Results sparse_concat(Context& c) {
  const size_t count = c.input_count() / 3;
  Expr shape = c.input(2 * count);
  const Expr along = axis_mask(shape.integer(c.attrs().integer("concat_dim")), size_of(shape));
  for (size_t i = 0; i < count; ++i) SparseTensor{c.input(i), c.input(count + i), c.input(2 * count + i)}.checked();
  Exprs indices{c.input(0)};
  for (size_t i = 1; i < count; ++i) {
    const Expr next = c.input(2 * count + i);
    check(binary(Or, along, binary(Equal, next, shape)), "the shapes differ along another axis");
    indices.push_back(c.input(i) + select(along, shape, 0));
    shape = shape + select(along, next, 0);
  }
  return sorted({concat(indices, 0), concat(c.inputs(count, 2 * count), 0), shape}).parts();
}

SparseTensor sliced(const SparseTensor& x, Expr start, Expr size) {
  const Expr moved = x.indices - start;
  const Expr inside =
      reduce(Reduction::Min, binary(And, binary(GreaterEqual, moved, 0), binary(Less, moved, size)), {1});
  const Expr shape = binary(Maximum, binary(Minimum, size, x.shape - start), 0);
  return SparseTensor{moved, x.values, shape}.picked(positions_of(inside));
}

Results sparse_slice(Context& c) {
  const SparseTensor x = SparseTensor::at(c, 0);
  for (const Expr& given : c.inputs(3, 5))
    check(binary(Equal, size_of(given), size_of(x.shape)), "a slice needs a start and a size for each axis");
  check(binary(GreaterEqual, c.input(4), 0), "the size of a slice cannot be negative");
  return sliced(x, c.input(3), c.input(4)).parts();
}

/// The first parts take one more each, where the size does not divide.
Results sparse_split(Context& c) {
  const SparseTensor x = SparseTensor::at(c, 1);
  const int64_t count = c.attrs().integer("num_split");
  require(count > 0, "it cannot give {} parts", count);
  count_nodes(count);
  const Expr along = axis_mask(c.input(0), size_of(x.shape));
  check(binary(GreaterEqual, select(along, x.shape, count), count), "there are more parts than the axis is long");
  const auto start = [&](double part) {
    return select(along, x.shape / count * part + binary(Minimum, binary(Mod, x.shape, count), part), 0);
  };
  Exprs results(3 * count, x.shape);
  for (int64_t i = 0; i < count; ++i) {
    const Exprs part = sliced(x, start(i), select(along, start(i + 1) - start(i), x.shape)).parts();
    for (size_t kind = 0; kind < 3; ++kind) results[kind * count + i] = part[kind];
  }
  return results;
}

/// Two tensors at the indices that either has, with zeros where one lacks an entry.
struct Union {
  explicit Union(const Context& c)
      : a(SparseTensor::at(c, 0)), b(SparseTensor::at(c, 3)), groups(Groups::of(concat({a.indices, b.indices}, 0))) {
    check(binary(Equal, a.shape, b.shape), "the shapes differ");
    // TensorFlow merges the two as they come, which means something only where they are in order.
    a.check_order();
    b.check_order();
  }

  Expr zeros(const SparseTensor& x) const { return broadcast_to(a.values.scalar(0), shape_of(x.values)); }
  Expr first() const { return groups.sum(concat({a.values, zeros(b)}, 0)); }
  Expr second() const { return groups.sum(concat({zeros(a), b.values}, 0)); }

  SparseTensor a;
  SparseTensor b;
  Groups groups;
};

/// Only a true sum is dropped for being below the threshold.
Results sparse_add(Context& c) {
  const Union both(c);
  const SparseTensor sum{both.groups.indices, both.first() + both.second(), both.a.shape};
  const Expr terms = both.groups.sum(broadcast_to(sum.shape.integer(1), shape_of(both.groups.ids)));
  const Expr is_large = binary(LessEqual, c.input(6), unary(ops::Unary::Kind::Abs, sum.values));
  return sum.picked(positions_of(binary(Or, binary(Equal, terms, 1), is_large))).parts();
}

template <ops::Binary::Kind kKind>
Results sparse_extreme(Context& c) {
  const Union both(c);
  return Exprs{both.groups.indices, binary(kKind, both.first(), both.second())};
}

/// The dense side is broadcast to the sparse one, and only the entries are computed.
template <ops::Binary::Kind kKind>
Results with_dense(Context& c) {
  const SparseTensor x = SparseTensor::at(c, 0);
  const Expr ones = broadcast_to(x.shape.integer(1), expand_dims(size_of(x.shape) - rank_of(c.input(3)), 0));
  const Expr shape = concat({ones, shape_of(c.input(3))}, 0);
  const Expr is_repeated = binary(Equal, shape, 1);
  check(binary(Or, is_repeated, binary(Equal, shape, x.shape)),
        "the dense tensor cannot be broadcast to the sparse one");
  return binary(kKind, x.values,
                emit(ops::GatherNd{}, {reshape(c.input(3), shape), select(is_repeated, 0, x.indices)}));
}

/// A maximum is that of the entries alone.
template <bool kIsMax, bool kStaysSparse>
Results sparse_reduce(Context& c) {
  const SparseTensor x = SparseTensor::at(c, 0);
  x.check_bounds();
  const Expr is_reduced = axis_mask(c.input(3), size_of(x.shape));
  const Groups groups = Groups::of(select(is_reduced, 0, x.indices));
  const SparseTensor kept{groups.indices, kIsMax ? groups.max(x.values) : groups.sum(x.values),
                          select(is_reduced, 1, x.shape)};
  const Expr axes = c.attrs().flag("keep_dims", false) ? range_to(size_of(x.shape))
                                                       : positions_of(unary(ops::Unary::Kind::Not, is_reduced));
  if (kStaysSparse) return Exprs{gather(kept.indices, axes, 1), kept.values, gather(kept.shape, axes)};
  const Expr dense = emit(ops::ScatterNd{}, {broadcast_to(x.values.scalar(0), kept.shape), kept.indices, kept.values});
  return reshape(dense, gather(kept.shape, axes));
}

Results sparse_softmax(Context& c) {
  const SparseTensor x = sorted(SparseTensor::at(c, 0));
  const Groups rows = Groups::of(gather(x.indices, range_to(size_of(x.shape) - 1), 1));
  const Expr powers = unary(ops::Unary::Kind::Exp, x.values - gather(rows.max(x.values), rows.ids));
  return powers / gather(rows.sum(powers), rows.ids);
}

SparseTensor combined(ops::CombineSets::Kind kind, const SparseTensor& a, const SparseTensor& b) {
  const Expr outer = slice(a.shape, 0, -1);
  check(binary(Equal, outer, slice(b.shape, 0, -1)), "the sets' shapes differ before the last axis");
  a.check_bounds();
  b.check_bounds();
  const auto members = [](Expr values) { return values.dtype() == DType::String ? values : wide(values); };
  const Exprs sets = emit_all(ops::CombineSets{kind}, {a.indices, members(a.values), b.indices, members(b.values)});
  const Expr widest = largest_count(gather(sets[0], size_of(outer), 1) + 1);
  return {sets[0], cast(sets[1], a.values.dtype()), concat({outer, expand_dims(widest, 0)}, 0)};
}

/// Unless it is to be validated, the members of a set may come in any order. The sets themselves may not.
SparseTensor sets_at(const Context& c, size_t first, bool validates) {
  const SparseTensor x = SparseTensor::at(c, first);
  if (validates) {
    x.check_order();
  } else {
    check_ascending(gather(x.indices, range_to(size_of(x.shape) - 1), 1));
  }
  return x;
}

Results set_operation(Context& c) {
  const bool validates = c.attrs().flag("validate_indices", true);
  const auto kind =
      c.attrs().choice<ops::CombineSets::Kind>("set_operation", {"a-b", "b-a", "intersection", "union"}, "");
  const SparseTensor a = c.op().starts_with("Dense") ? SparseTensor::of_dense(c.input(0)) : sets_at(c, 0, validates);
  const SparseTensor b =
      c.input_count() < 3 ? SparseTensor::of_dense(c.input(1)) : sets_at(c, c.input_count() - 3, validates);
  return combined(kind, a, b).parts();
}

Results set_size(Context& c) {
  const SparseTensor given = sets_at(c, 0, c.attrs().flag("validate_indices", true));
  const SparseTensor sets = combined(ops::CombineSets::Kind::Union, given, given);
  const Expr one = c.constant(scalar_tensor(1));
  const Expr places = gather(sets.indices, range_to(size_of(sets.shape) - 1), 1);
  return emit(ops::ScatterNd{ops::ScatterNd::Combine::Add}, {broadcast_to(one.scalar(0), slice(sets.shape, 0, -1)),
                                                             places, broadcast_to(one, shape_of(sets.values))});
}

}  // namespace

SparseTensor SparseTensor::checked() const {
  check(binary(Equal, shape_of(indices), stack({size_of(values), size_of(shape)})),
        "a sparse tensor needs a row of indices for each value, and a column for each axis");
  return *this;
}

void SparseTensor::check_bounds() const {
  check(binary(And, binary(GreaterEqual, indices, 0), binary(Less, indices, shape)), "an index is outside the shape");
}

void SparseTensor::check_order() const {
  check_ascending(indices);
  const Expr changes = cast(binary(NotEqual, slice(indices, 1), slice(indices, 0, -1)), DType::Int64);
  check(binary(Greater, reduce(Reduction::Sum, changes, {1}), 0), "an index of a sparse tensor is repeated");
}

Groups Groups::of(Expr indices) {
  const Expr order = emit(ops::SortRows{}, {indices});
  const Expr ordered = gather(indices, order);
  const Exprs distinct = emit_all(ops::Unique{}, {ordered});
  return {gather(ordered, distinct[0]), emit(ops::ScatterNd{}, {order, expand_dims(order, 1), distinct[1]})};
}

Expr Groups::sum(Expr values) const { return emit(ops::SegmentReduce{}, {values, ids, dim_of(indices, 0)}); }

Expr Groups::max(Expr values) const {
  const Expr largest = emit(ops::SegmentReduce{ops::SegmentReduce::Kind::Max}, {values, ids, dim_of(indices, 0)});
  if (!is_float(values.dtype())) return largest;
  // That maximum starts from the lowest finite number.
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  return select(binary(Equal, sum(cast(binary(NotEqual, values, kLowest), DType::Int64)), 0), kLowest, largest);
}

void add_sparse_tensor_ops(Table& table) {
  table.add("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation", set_operation);
  table.add("SetSize", set_size);
  table.add("SparseAdd", sparse_add);
  table.add("SparseConcat", sparse_concat);
  table.add("SparseDenseCwiseAdd", with_dense<Add>);
  table.add("SparseDenseCwiseDiv", with_dense<Div>);
  table.add("SparseDenseCwiseMul", with_dense<Mul>);
  table.add("SparseReduceMax", sparse_reduce<true, false>);
  table.add("SparseReduceMaxSparse", sparse_reduce<true, true>);
  table.add("SparseReduceSum", sparse_reduce<false, false>);
  table.add("SparseReduceSumSparse", sparse_reduce<false, true>);
  table.add("SparseReorder", [](Context& c) { return ops::part(sorted(SparseTensor::at(c, 0)).parts(), 0, 2); });
  table.add("SparseSlice", sparse_slice);
  table.add("SparseSoftmax", sparse_softmax);
  table.add("SparseSparseMaximum", sparse_extreme<Maximum>);
  table.add("SparseSparseMinimum", sparse_extreme<Minimum>);
  table.add("SparseSplit", sparse_split);
  table.add("SparseTensorDenseAdd", [](Context& c) {
    check(binary(Equal, wide(c.input(2)), shape_of(c.input(3))), "the shapes differ");
    return emit(ops::ScatterNd{ops::ScatterNd::Combine::Add}, {c.input(3), c.input(0), c.input(1)});
  });
}

}  // namespace thaw::tf
