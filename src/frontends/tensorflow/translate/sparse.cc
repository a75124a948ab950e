// Segments, sets, searches and sparse tensors.

#include "ops/sparse.h"

#include "frontends/tensorflow/translate/extremes.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/search.h"
#include "ops/segment.h"

namespace thaw::tf {
namespace {

using namespace ops;
using enum SegmentReduce::Kind;

template <SegmentReduce::Kind kKind>
Results sparse_segments(const Context& c) {
  Exprs inputs = {gather(c.input(0), c.input(1)), c.input(2)};
  if (c.input_count() > 3) inputs.push_back(c.input(3));
  return emit_all(SegmentReduce{kKind, true}, inputs);
}

template <Extreme kExtreme>
Results unsorted_segment_extreme(const Context& c) {
  return with_start_of_halves(kExtreme, emit(SegmentReduce{kExtreme == Extreme::Maximum ? Max : Min}, c.inputs(0, 3)));
}

Results dense_bincount(const Context& c) {
  return emit_all(Bincount{.per_row = true, .binary = c.attrs().flag("binary_output", false)}, c.inputs(0, 3));
}

Results dynamic_partition(const Context& c) {
  return emit_all(Partition{c.attrs().integer("num_partitions")}, c.inputs(0, 2));
}

Results dynamic_stitch(const Context& c) { return emit_all(Stitch{}, c.inputs()); }

/// The second versions have an axis as an input. Without one, x is a vector.
template <bool kCounts>
Results unique(const Context& c) {
  const Expr x = c.input(0);
  const Ints axes = c.input_count() > 1 ? c.constant_ints(1) : Ints{};
  require(axes.size() <= 1, "there can be only one axis, not {}", axes);
  if (axes.empty()) x.type().dims_of_rank(1);
  const int64_t axis = axes.empty() ? 0 : axes[0];
  const Exprs found = emit_all(Unique{axis}, {x});
  const DType index = c.attrs().dtype("out_idx", DType::Int32);
  Exprs results = {gather(x, found[0], axis), cast(found[1], index)};
  if (kCounts) results.push_back(cast(found[2], index));
  return results;
}

Results list_diff(const Context& c) {
  const Expr positions = emit(NotIn{}, c.inputs(0, 2));
  return Exprs{gather(c.input(0), positions), cast(positions, c.attrs().dtype("out_idx", DType::Int32))};
}

template <bool kAfterEquals>
Results search_sorted(const Context& c) {
  return cast(emit(SearchSorted{kAfterEquals}, c.inputs(0, 2)), c.attrs().dtype("out_type", DType::Int32));
}

Results bucketize(const Context& c) {
  const std::vector<float> boundaries = c.attrs().reals("boundaries");
  require(std::ranges::is_sorted(boundaries), "the boundaries are not sorted");
  const Expr x = c.input(0);
  const DType common = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Expr table = cast(x.with(vector_tensor(boundaries)), common);
  return cast(emit(SearchSorted{true}, {table, cast(x, common)}), DType::Int32);
}

Results sparse_to_dense(const Context& c) {
  return emit_all(SparseToDense{c.attrs().flag("validate_indices", true)}, c.inputs(0, 4));
}

/// Each entry picks a row of b and scales it, and those of one row of a are summed.
Results sparse_dense_matmul(const Context& c) {
  const auto conjugate = [](Expr x) { return is_complex(x.dtype()) ? unary(Unary::Kind::Conj, x) : x; };
  const bool adjoint_a = c.attrs().flag("adjoint_a", false);
  const Expr indices = c.input(0);
  const Expr row_axis = indices.integer(adjoint_a ? 1 : 0);
  const Expr values = adjoint_a ? conjugate(c.input(1)) : c.input(1);
  const Expr b = c.attrs().flag("adjoint_b", false) ? conjugate(transpose(c.input(3), {1, 0})) : c.input(3);
  const Expr terms = gather(b, gather(indices, 1 - row_axis, 1)) * expand_dims(values, 1);
  return emit_all(SegmentReduce{}, {terms, gather(indices, row_axis, 1), gather(c.input(2), row_axis)});
}

}  // namespace

void add_sparse_ops(Table& table) {
  table.add_same("Bincount", Bincount{}, 3);
  table.add("Bucketize", bucketize);
  table.add("DenseBincount", dense_bincount);
  table.add("DynamicPartition", dynamic_partition);
  table.add("DynamicStitch ParallelDynamicStitch", dynamic_stitch);
  table.add("ListDiff", list_diff);
  table.add("LowerBound", search_sorted<false>);
  table.add_same("SegmentMax", SegmentReduce{Max, true}, 2);
  table.add_same("SegmentMean", SegmentReduce{Mean, true}, 2);
  table.add_same("SegmentMin", SegmentReduce{Min, true}, 2);
  table.add_same("SegmentProd", SegmentReduce{Product, true}, 2);
  table.add_same("SegmentSum", SegmentReduce{Sum, true}, 2);
  table.add_same("SparseFillEmptyRows", SparseFillEmptyRows{}, 4);
  table.add_same("SparseReshape", SparseReshape{}, 3);
  table.add("SparseSegmentMean SparseSegmentMeanWithNumSegments", sparse_segments<Mean>);
  table.add("SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments", sparse_segments<SqrtN>);
  table.add("SparseSegmentSum SparseSegmentSumWithNumSegments", sparse_segments<Sum>);
  table.add("SparseTensorDenseMatMul", sparse_dense_matmul);
  table.add("SparseToDense", sparse_to_dense);
  table.add("Unique UniqueV2", unique<false>);
  table.add("UniqueWithCounts UniqueWithCountsV2", unique<true>);
  table.add("UnsortedSegmentMax", unsorted_segment_extreme<Extreme::Maximum>);
  table.add("UnsortedSegmentMin", unsorted_segment_extreme<Extreme::Minimum>);
  table.add_same("UnsortedSegmentProd", SegmentReduce{Product}, 3);
  table.add_same("UnsortedSegmentSum", SegmentReduce{Sum}, 3);
  table.add("UpperBound", search_sorted<true>);
}

}  // namespace thaw::tf
