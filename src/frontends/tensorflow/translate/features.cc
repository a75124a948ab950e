// Categorical features: counting them in each row, and crossing them.
#include "frontends/builders.h"
#include "frontends/tensorflow/translate/sparse_tensor.h"
#include "ops/formatting.h"
#include "ops/hashes.h"
#include "ops/ragged.h"
#include "ops/segment.h"
#include "ops/strings.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

/// Integers, each with its row.
struct Items {
  Expr rows;
  Expr values;
  /// The result's sizes before its last: none for a vector, or else the number of rows.
  Expr outer;

  static Items of(const SparseTensor& x) {
    const Expr rank = size_of(x.shape);
    check(binary(LessEqual, rank, 2), "only vectors and matrices can be counted");
    const Expr rows = x.column(0) * (rank - 1);
    const Expr row_count = reduce(ops::Reduce::Kind::Prod, slice(x.shape, 0, -1), {0});
    check(binary(And, binary(GreaterEqual, rows, 0), binary(Less, rows, row_count)), "an index is outside the shape");
    return {rows, wide(x.values), slice(x.shape, 0, -1)};
  }
  static Items of(Expr splits, Expr values) {
    const Rows rows{splits};
    return {rows.ids(size_of(values)), wide(reshape(values, {-1})), expand_dims(rows.count(), 0)};
  }

  /// None stands for ones.
  Expr weights_from(Expr given) const {
    check(binary(Or, binary(Equal, size_of(given), 0), binary(Equal, size_of(given), size_of(values))),
          "there must be a weight for each value, or none");
    check(binary(GreaterEqual, values, 0), "a negative value cannot be counted");
    return first_or(given, size_of(values), given.scalar(1));
  }
};

Expr bincount(const Context& c, const Items& items, size_t size_input) {
  const Expr size = wide(c.input(size_input));
  const Expr shape = concat({items.outer, reshape(size, {1})}, 0);
  const Expr bins = reduce(ops::Reduce::Kind::Prod, shape, {0});
  const Expr bin = select(binary(Less, items.values, size), items.rows * size + items.values, bins);
  const ops::Bincount op{.binary = c.attrs().flag("binary_output", false)};
  return reshape(emit(op, {bin, bins, items.weights_from(c.input(size_input + 1))}), shape);
}

Exprs count(const Context& c, const Items& items, Expr given_weights) {
  const int64_t least = c.attrs().wide_integer("minlength", -1);
  const int64_t most = c.attrs().wide_integer("maxlength", -1);
  const Expr& values = items.values;
  const Expr size =
      most >= 0 ? values.integer(most) : binary(Maximum, largest_count(values) + 1, values.integer(least));
  const SparseTensor counted =
      SparseTensor{stack({items.rows, values}, 1), items.weights_from(given_weights), size}.picked(
          positions_of(binary(Less, values, size)));
  const Groups groups = Groups::of(counted.indices);
  const Expr sums = groups.sum(counted.values);
  const Expr shape = concat({items.outer, expand_dims(size, 0)}, 0);
  const Expr axes = range_to(size_of(shape)) + (2 - size_of(shape));
  return {gather(groups.indices, axes, 1),
          c.attrs().flag("binary_output") ? broadcast_to(sums.scalar(1), shape_of(sums)) : sums, shape};
}

/// A feature of a cross: int64 or strings, in rows.
struct Column {
  Rows rows;
  Expr values;
  bool is_sparse = false;

  static Column of(const SparseTensor& x) { return {Rows::of_ids(x.column(0), x.size(0)), x.values, true}; }
  static Column of_dense(Expr x) { return {{range_to(dim_of(x, 0) + 1) * dim_of(x, 1)}, reshape(x, {-1})}; }
};
using Columns = std::vector<Column>;

/// The splits of the crossed rows. Each column's values become those of the combinations.
Rows combine(Columns& columns) {
  require(!columns.empty(), "there is nothing to cross");
  Exprs splits;
  for (const Column& column : columns) splits.push_back(column.rows.splits);
  const Exprs crossed = emit_all(ops::CrossRows{}, splits);
  for (size_t i = 0; i < columns.size(); ++i) columns[i].values = gather(columns[i].values, crossed[i + 1]);
  return {crossed[0]};
}

Expr word(Expr like, std::uint64_t bits) { return like.with(scalar_tensor(bits)); }

Expr bucket_of(Expr hash, Expr buckets) {
  const Expr divisor = select(binary(Greater, buckets, 0), buckets, buckets.integer(INT64_MAX));
  return wide(binary(Mod, hash, cast(divisor, DType::UInt64)));
}

Expr joined_text(const Columns& columns, Expr separator) {
  const auto text_of = [](Expr values) {
    return values.dtype() == DType::String ? values : emit(ops::AsString{}, {values});
  };
  Expr joined = text_of(columns[0].values);
  for (size_t i = 1; i < columns.size(); ++i) joined = joined + separator + text_of(columns[i].values);
  return joined;
}

/// As the attributes of SparseCross and RaggedCross ask.
Expr crossed_values(const Context& c, const Columns& columns) {
  const Expr buckets = c.constant(scalar_tensor(c.attrs().wide_integer("num_buckets")));
  Expr hash = word(buckets, c.attrs().wide_integer("hash_key"));
  if (!c.attrs().flag("hashed_output")) return joined_text(columns, c.constant(scalar_tensor(std::string("_X_"))));
  for (const Column& column : columns)
    hash = frontends::combined_fingerprint(hash, frontends::fingerprint(column.values));
  return bucket_of(hash, buckets);
}

/// (indices..., values..., shapes..., dense...), and then `others` more inputs.
Columns sparse_columns(const Context& c, size_t others) {
  const size_t sparse = c.attrs().data_types("sparse_types").size();
  Columns columns;
  for (size_t i = 0; i < sparse; ++i)
    columns.push_back(Column::of({c.input(i), c.input(sparse + i), c.input(2 * sparse + i)}));
  for (size_t i = 3 * sparse; i + others < c.input_count(); ++i) columns.push_back(Column::of_dense(c.input(i)));
  return columns;
}

Exprs as_sparse(const Rows& rows, Expr values) {
  return {ragged_indices({rows}, size_of(values)), values, stack({rows.count(), rows.longest()})};
}

Results sparse_cross(Context& c) {
  const bool has_separator = c.op() == "SparseCrossV2";
  Columns columns = sparse_columns(c, has_separator ? 1 : 0);
  const Rows rows = combine(columns);
  return as_sparse(rows,
                   has_separator ? joined_text(columns, c.input(c.input_count() - 1)) : crossed_values(c, columns));
}

/// TensorFlow hashes the first four bytes of a sparse integer.
Expr low_bytes(Expr integers) {
  std::vector<std::string> bytes(256);
  for (size_t byte = 0; byte < bytes.size(); ++byte) bytes[byte] = static_cast<char>(byte);
  const Expr table = integers.with(vector_tensor(bytes));
  const auto byte = [&](int place) { return gather(table, binary(And, binary(RightShift, integers, 8 * place), 255)); };
  return byte(0) + byte(1) + byte(2) + byte(3);
}

/// It ends with (buckets, whether the hash is the strong one, its key).
Results sparse_cross_hashed(Context& c) {
  Columns columns = sparse_columns(c, 3);
  const Rows rows = combine(columns);
  const bool is_strong = c.constant_ints(c.input_count() - 2) != Ints{0};
  const Ints salt = c.constant_ints(c.input_count() - 1);
  require(salt.size() == 2, "its salt must be two numbers");
  const ops::HashStrings keyed{ops::HashStrings::Kind::Sip,
                               {static_cast<std::uint64_t>(salt[0]), static_cast<std::uint64_t>(salt[1])}};
  std::optional<Expr> hash;
  for (const Column& column : columns) {
    const bool takes_bytes = column.is_sparse && column.values.dtype() != DType::String;
    const Expr values = takes_bytes ? low_bytes(column.values) : column.values;
    require(!is_strong || values.dtype() == DType::String, ErrorKind::Unsupported,
            "dense integers have no strong hash");
    const Expr own = is_strong ? emit(keyed, {values}) : frontends::fingerprint(values);
    hash = hash ? frontends::combined_fingerprint(*hash, own) : own;
  }
  return as_sparse(rows, bucket_of(*hash, c.input(c.input_count() - 3)));
}

/// (ragged values..., their splits..., sparse indices..., values..., shapes..., dense...)
Results ragged_cross(Context& c) {
  const std::string order = c.attrs().string("input_order");
  const size_t ragged = std::ranges::count(order, 'R');
  const size_t sparse = std::ranges::count(order, 'S');
  size_t next_ragged = 0;
  size_t next_sparse = 2 * ragged;
  size_t next_dense = 2 * ragged + 3 * sparse;
  Columns columns;
  for (const char kind : order) {
    if (kind == 'R') {
      columns.push_back({{wide(c.input(ragged + next_ragged))}, c.input(next_ragged)});
      ++next_ragged;
    } else if (kind == 'S') {
      columns.push_back(
          Column::of({c.input(next_sparse), c.input(next_sparse + sparse), c.input(next_sparse + 2 * sparse)}));
      ++next_sparse;
    } else {
      columns.push_back(Column::of_dense(c.input(next_dense++)));
    }
  }
  const Rows rows = combine(columns);
  return Exprs{crossed_values(c, columns), cast(rows.splits, c.attrs().dtype("out_row_splits_type"))};
}

}  // namespace

void add_feature_ops(Table& table) {
  table.add("RaggedBincount", [](Context& c) { return bincount(c, Items::of(c.input(0), c.input(1)), 2); });
  table.add("SparseBincount", [](Context& c) { return bincount(c, Items::of(SparseTensor::at(c, 0)), 3); });
  table.add("DenseCountSparseOutput",
            [](Context& c) { return count(c, Items::of(SparseTensor::of_dense(c.input(0))), c.input(1)); });
  table.add("RaggedCountSparseOutput",
            [](Context& c) { return count(c, Items::of(c.input(0), c.input(1)), c.input(2)); });
  table.add("SparseCountSparseOutput",
            [](Context& c) { return count(c, Items::of(SparseTensor::at(c, 0)), c.input(3)); });
  table.add("SparseCross SparseCrossV2", sparse_cross);
  table.add("SparseCrossHashed", sparse_cross_hashed);
  table.add("RaggedCross", ragged_cross);
}

}  // namespace thaw::tf
