#include "frontends/rows.h"

#include "ops/control.h"
#include "ops/ragged.h"
#include "ops/search.h"

namespace thaw::frontends {

using ops::concat;
using enum ops::Binary::Kind;

void check(Expr condition, const std::string& message) { emit_all(ops::Assert{message}, {condition}); }

Expr largest_count(Expr counts) { return reduce(ops::Reduce::Kind::Max, concat({counts, counts.ints({0})}, 0), {0}); }

Rows Rows::of_lengths(Expr lengths) {
  return {concat({lengths.ints({0}), emit(ops::Cumulative{}, {lengths, lengths.integer(0)})}, 0)};
}

Rows Rows::of_ids(Expr ids, Expr rows) {
  check(binary(LessEqual, concat({ids.ints({0}), ids}, 0),
               concat({ids, expand_dims(binary(Maximum, rows - 1, 0), 0)}, 0)),
        "the values' rows are out of order, or beyond the last");
  return {wide(emit(ops::SearchSorted{}, {ids, range_to(rows + 1)}))};
}

Expr Rows::ids(Expr values) const { return emit(ops::RowIds{}, {splits, values}); }

Expr Rows::spread(Expr rows, Expr width, Expr absent) const {
  const Expr length = expand_dims(gather(concat({lengths(), splits.ints({0})}, 0), rows), -1);
  const Expr column = range_to(width);
  return select(binary(Less, column, length), expand_dims(gather(splits, rows), -1) + column, absent);
}

Expr Rows::padded(Expr values, Expr width, Expr padding) const {
  const Expr filler = broadcast_to(padding, concat({values.ints({1}), slice(shape_of(values), 1)}, 0));
  return gather(concat({values, filler}, 0), spread(range_to(count()), width, dim_of(values, 0)));
}

}  // namespace thaw::frontends
