// Ops that look values up among others.

#include <bit>

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/hash_table.h"
#include "ops/in_top_k.h"
#include "ops/lookup.h"
#include "ops/search.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;

/// A binary search with every step written out: how many of the sorted keys are less than each x.
Expr keys_before(Expr x, Expr keys, int64_t count) {
  Expr before = zeros_like(as_int32(x));
  for (auto step = static_cast<int64_t>(std::bit_floor<std::uint64_t>(count)); step > 0; step /= 2) {
    const Expr last = smaller(before + step, count);
    before = before + (last - before) * as_int32(less(gather(keys, last - 1), x));
  }
  return before;
}

Expr from_find_key(const ops::FindKey& /*op*/, const In& in) {
  const Dim count = in[1].type().dim(0);
  require(count.is_number() && (in[1].constant() || is_index(in[1].dtype())), "its table is filled during the run");
  if (count == 0) return broadcast_to(in[0].integer(0), shape_of(in[0]));
  require(is_index(in[0].dtype()), "the runtime cannot look up {}", in[0].dtype());
  const Expr place = smaller(keys_before(in[0], in[1], count.number()), count.number() - 1);
  return as_int64(place + (count.number() - place) * as_int32(ops::binary(B::NotEqual, gather(in[1], place), in[0])));
}

// The table's entries are sorted, and the default comes after their values.
Expr from_table_find(const ops::TableFind& /*op*/, const In& in) {
  require(in[0].constant() && in[1].constant() && in[2].constant(), "its table changes during the run");
  require(in[1].type().has_rank(1), "each of its keys is several numbers");
  const Expr entries = counting(in[0], to_ints(*in[0].constant())[0]);
  const auto rows = [](Expr table, Expr chosen) {
    return table.with(Op(ops::Gather{})({*table.constant(), *chosen.constant(), scalar_tensor(0)})[0]);
  };
  const Expr order = in[0].ints(ops::ascending_order(*rows(in[1], entries).constant()));
  const Expr places = emit(ops::FindKey{}, {in[3], rows(in[1], order)});
  const Shape value_shape = ops::part(in[2].constant()->shape(), 1);
  const std::optional<Shape> default_shape = in[4].type().shape();
  if (default_shape && element_count(*default_shape) == element_count(value_shape))
    return gather(concat({rows(in[2], order), reshape(in[4], ops::joined({1}, value_shape))}, 0), places);
  const Expr found =
      gather(concat({rows(in[2], order), in[2].with(Tensor(in[2].dtype(), ops::joined({1}, value_shape)))}, 0), places);
  Expr is_missing = equal(places, dim_of(entries, 0));
  for (size_t axis = 0; axis < value_shape.size(); ++axis) is_missing = expand_dims(is_missing, -1);
  return select(is_missing, in[4], found);
}

// A lookup is the only op on strings that a format has.
Exprs from_equal_strings(const In& in) {
  if (!is_kind(*in.node, B::Equal, B::NotEqual) || in[0].dtype() != DType::String) return {};
  const size_t side = in[1].constant() ? 1 : 0;
  const Tensor* word = in[side].constant();
  require(word && word->size() == 1, "the format compares strings only with one constant");
  const Expr place = emit(ops::FindKey{}, {in[1 - side], in[0].with(word->reshaped({1}))});
  return {emit(in.node->op(), {place, place.with(Tensor(DType::Int64, word->shape()))})};
}

Expr from_search(const ops::SearchSorted& op, const In& in) {
  const Expr table = in[0].type().has_rank(1) ? in[0] : expand_dims(in[0], 1);
  const Expr x = expand_dims(in[1], -1);
  const Expr before = op.after_equals ? unary(U::Not, less(x, table)) : less(table, x);  // A NaN comes last or first.
  return as_int64(reduce(R::Sum, as_int32(before), {-1}));
}

Expr from_in_top_k(const ops::InTopK& /*op*/, const In& in) {
  const Expr scores = in[0];
  const Expr target = as_int64(in[1]);
  const Expr is_class = both(ops::binary(B::GreaterEqual, target, 0), less(target, dim_of(scores, 1)));
  const Expr own = emit(ops::Gather{1}, {scores, select(is_class, target, 0), scores.integer(1)});
  const Expr better = reduce(R::Sum, as_int64(ops::binary(B::Greater, scores, expand_dims(own, 1))), {1});
  return both(both(is_class, reduce(R::Min, unary(U::IsFinite, scores), {1})), less(better, in[2]));
}

}  // namespace

Rules lookup_rules() {
  return {rule(from_find_key), rule(from_table_find), from_equal_strings, rule(from_search), rule(from_in_top_k)};
}

}  // namespace thaw::exporting
