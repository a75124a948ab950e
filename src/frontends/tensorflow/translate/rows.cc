#include "frontends/tensorflow/translate/rows.h"

#include <ranges>

#include "ops/gather.h"
#include "ops/slice.h"

namespace thaw::tf {

Expr positions_of(Expr mask) { return reshape(emit(ops::NonZero{}, {mask}), {-1}); }

Expr all_indices(Expr shape) { return emit(ops::NonZero{}, {broadcast_to(shape.with(scalar_tensor(true)), shape)}); }

Expr first_or(Expr x, Expr count, Expr filler) {
  const Expr size = expand_dims(count, 0);
  return emit(ops::Slice{}, {concat({reshape(x, {-1}), broadcast_to(filler, size)}, 0), x.ints({0}), size});
}

Expr ragged_indices(const std::vector<Rows>& levels, Expr value_count) {
  Exprs columns;
  Expr position = range_to(value_count);
  for (const Rows& level : std::views::reverse(levels)) {
    const Expr row = gather(level.ids(value_count), position);
    columns.insert(columns.begin(), position - gather(level.splits, row));
    position = row;
    value_count = level.count();
  }
  columns.insert(columns.begin(), position);
  return stack(columns, 1);
}

}  // namespace thaw::tf
