#include "ops/ragged.h"

#include "frontends/tensorflow/translate/rows.h"
#include "ops/rules.h"
#include "ops/sparse.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

/// They may leave out values at either end.
void check_splits_within(Expr splits, Expr count) {
  check(binary(LessEqual, concat({splits.ints({0}), splits}, 0), concat({splits, expand_dims(count, 0)}, 0)),
        "the splits of a ragged tensor fall, or go beyond its values");
}

/// The sizes that are asked for after the first `outer` ones must be the values' own. A scalar asks for none.
void check_inner_sizes(Expr wanted, int64_t outer, Expr values) {
  const Expr own = slice(shape_of(values), 1);
  check(binary(Or, binary(Equal, rank_of(wanted), 0), binary(Equal, size_of(wanted), size_of(own) + outer)),
        "the shape that is asked for has another rank than the ragged tensor");
  const Expr inner = first_or(slice(reshape(wanted, {-1}), outer), size_of(own), wanted.integer(-1));
  check(binary(Or, binary(Less, inner, 0), binary(Equal, inner, own)),
        "the shape that is asked for does not fit the ragged tensor's values");
}

Results ragged_range(Context& c) {
  const Exprs range = emit_all(ops::RaggedRange{}, c.inputs(0, 3));
  return Exprs{cast(range[0], c.attrs().dtype("Tsplits", DType::Int64)), range[1]};
}

/// (splits..., values, indices). The indices' axes but the first become levels of rows of one length.
Results ragged_gather(Context& c) {
  require(c.input_count() >= 3, "it needs splits, values and indices");
  const int64_t levels = std::ssize(c.bindings()) - 2;
  const int64_t index_rank = c.attrs().integer("OUTPUT_RAGGED_RANK") - levels + 1;
  require(index_rank >= 0 && index_rank <= kMostAxes, "it cannot have that many ragged axes");
  const Expr indices = c.input(levels + 1);
  indices.type().dims_of_rank(index_rank);
  Exprs results;
  Expr rows = indices.integer(1);
  for (int64_t axis = 1; axis < index_rank; ++axis) {
    rows = rows * dim_of(indices, axis - 1);
    results.push_back(range_to(rows + 1) * dim_of(indices, axis));
  }
  Expr picked = reshape(indices, {-1});
  for (int64_t level = 0; level < levels; ++level) {
    const Expr splits = wide(c.input(level));
    check_splits_within(splits, dim_of(c.input(level + 1), 0) - (level + 1 < levels ? 1 : 0));
    const Exprs inner = emit_all(ops::RaggedRange{}, {gather(slice(splits, 0, -1), picked),
                                                      gather(slice(splits, 1), picked), splits.integer(1)});
    if (level > 0 || index_rank > 0) results.push_back(inner[0]);
    picked = inner[1];
  }
  for (Expr& splits : results) splits = cast(splits, c.input(0).dtype());
  results.push_back(gather(c.input(levels), picked));
  return results;
}

/// (shape, values, padding, partitions...)
Results ragged_to_dense(Context& c) {
  const std::vector<std::string> kinds = c.attrs().strings("row_partition_types");
  const bool states_rows = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
  require(kinds.size() > (states_rows ? 1U : 0U) && (states_rows || kinds[0] == "ROW_SPLITS"),
          "its partitions do not tell the number of rows");
  const Expr values = c.input(1);
  const Expr wanted = concat({reshape(wide(c.input(0)), {-1}), values.ints(Ints(kinds.size() + 1, -1))}, 0);
  check_inner_sizes(wide(c.input(0)), std::ssize(kinds) + (states_rows ? 0 : 1), values);
  int64_t axis = 0;
  const auto next_size = [&](Expr own) {
    const Expr size = gather(wanted, wanted.integer(axis++));
    return select(binary(Less, size, 0), own, size);
  };

  Expr count = states_rows ? wide(c.input(3)) : size_of(c.input(3)) - 1;
  Expr positions = binary(Minimum, range_to(next_size(count)), count);
  for (size_t i = states_rows ? 1 : 0; i < kinds.size(); ++i) {
    require(kinds[i] == "ROW_SPLITS" || kinds[i] == "VALUE_ROWIDS", ErrorKind::Unsupported,
            "the partition {} is not supported", kinds[i]);
    const Expr partition = wide(c.input(3 + i));
    const Rows rows = kinds[i] == "ROW_SPLITS" ? Rows{partition} : Rows::of_ids(partition, count);
    count =
        i + 1 == kinds.size() ? dim_of(values, 0) : size_of(c.input(4 + i)) - (kinds[i + 1] == "ROW_SPLITS" ? 1 : 0);
    check_splits_within(rows.splits, count);
    check(binary(Equal, slice(rows.splits, 0, 1), 0), "the splits of a ragged tensor must start at 0");
    positions = rows.spread(positions, next_size(rows.longest()), count);
  }
  const Expr filler = broadcast_to(c.input(2), concat({values.ints({1}), slice(shape_of(values), 1)}, 0));
  return gather(concat({values, filler}, 0), positions);
}

/// (splits..., values)
Results ragged_to_sparse(Context& c) {
  require(c.input_count() >= 2, "it needs splits and values");
  const Expr values = c.input(c.input_count() - 1);
  std::vector<Rows> levels;
  Exprs sizes{size_of(c.input(0)) - 1};
  for (const Expr& splits : c.inputs(0, c.input_count() - 1)) {
    levels.push_back({wide(splits)});
    sizes.push_back(levels.back().longest());
  }
  // The values' own axes follow the ragged ones.
  const Expr inner = all_indices(shape_of(values));
  const Expr outer = gather(ragged_indices(levels, dim_of(values, 0)), gather(inner, inner.integer(0), 1));
  return Exprs{concat({outer, gather(inner, slice(range_to(rank_of(values)), 1), 1)}, 1), reshape(values, {-1}),
               concat({stack(sizes), slice(shape_of(values), 1)}, 0)};
}

Results fill_empty_rows(Context& c) {
  Exprs results = emit_all(ops::SparseFillEmptyRows{},
                           {expand_dims(c.input(0), 1), c.input(1), expand_dims(c.input(2), 0), c.input(3)});
  results[0] = squeeze(results[0], {1});
  return results;
}

Results from_variant(Context& c) {
  const ops::UnpackRagged op{c.attrs().dtype("Tvalues"), c.attrs().integer("output_ragged_rank")};
  if (const int64_t inner = c.attrs().integer("input_ragged_rank"); inner >= 0 && op.ragged_rank > 0)
    check(binary(Equal, rank_of(c.input(0)), op.ragged_rank - inner),
          "the variants' rank does not fit the ragged ranks");
  Exprs results = emit_all(op, {c.input(0)});
  const DType splits = c.attrs().dtype("Tsplits", DType::Int64);
  for (int64_t i = 0; i < op.ragged_rank; ++i) results[i] = cast(results[i], splits);
  return results;
}

}  // namespace

void add_ragged_ops(Table& table) {
  table.add("RaggedFillEmptyRows", fill_empty_rows);
  table.add("RaggedGather", ragged_gather);
  table.add("RaggedRange", ragged_range);
  table.add("RaggedTensorFromVariant", from_variant);
  table.add("RaggedTensorToSparse", ragged_to_sparse);
  table.add("RaggedTensorToTensor", ragged_to_dense);
  table.add("RaggedTensorToVariant",
            [](Context& c) { return emit(ops::PackRagged{c.attrs().flag("batched_input")}, c.inputs()); });
}

}  // namespace thaw::tf
