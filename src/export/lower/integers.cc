// Ways around a runtime that computes some ops on integers in float32.

#include "export/lower/rules.h"
#include "ops/shape.h"

namespace thaw::exporting {
namespace {

using ops::select;

constexpr int64_t kExactInFloats = 1 << 24;

bool is_extreme(R kind) { return kind == R::Max || kind == R::Min; }

/// A running sum stays in integers.
Expr exact_sum(Expr x, const Ints& axes) {
  for (const int64_t axis : axes) {
    const Expr sums = emit(ops::Cumulative{}, {padded_after(x, axis, x.integer(1)), x.integer(axis)});
    x = gather(sums, slice(shape_of(x), axis, axis + 1), axis);
  }
  return x;
}

/// For numbers and results that float32 holds. The runtime's reductions of integers also spoil the op that follows.
Expr reduced_in_floats(R kind, Expr x, const Ints& axes) {
  return cast(emit(ops::Clamp{-kExactInFloats, kExactInFloats}, {reduce(kind, as_float(x), axes, true)}), x.dtype());
}

/// The high 16 bits decide, and then the low ones. float32 holds either.
Expr exact_extreme(R kind, Expr x, const Ints& axes) {
  constexpr double kBase = 1 << 16;
  const Expr low = ops::binary(B::And, x, kBase - 1);
  const Expr high = (x - low) / kBase;
  const Expr best_high = reduced_in_floats(kind, high, axes);
  const Expr best_low = reduced_in_floats(kind, select(equal(high, best_high), low, kind == R::Max ? -1 : kBase), axes);
  // The bounds are for the extreme of nothing. A Select would round the result.
  if (kind == R::Max) return larger(best_high, -kBase / 2) * kBase + larger(best_low, 0);
  return smaller(best_high, kBase / 2 - 1) * kBase + smaller(best_low, kBase - 1);
}

/// The product along an axis, which stays with a size of 1. A loop multiplies neighbours until one is left.
Expr exact_product(Expr x, int64_t axis) {
  constexpr int64_t kMostWrittenOut = 8;
  if (const Dim size = x.type().dim(axis); size.is_number() && size.number() <= kMostWrittenOut && size != 0) {
    Expr product = gather(x, x.ints({0}), axis);
    for (int64_t i = 1; i < size.number(); ++i) product = product * gather(x, x.ints({i}), axis);
    return product;
  }
  const Expr ones = padded_after(x - 1, axis, x.integer(1)) + 1;
  const auto halved = [rank = x.type().rank(), axis](const Exprs& now) {
    const Expr lines = emit(ops::EnsureShape{Shape(rank, -1)}, {now[0]});
    const Expr even = range_to(size_div(dim_of(lines, axis) + 1, 2)) * 2;
    const Expr padded = padded_after(lines - 1, axis, lines.integer(1)) + 1;
    return Exprs{gather(padded, even, axis) * gather(padded, even + 1, axis)};
  };
  const Expr last = ops::loop(
      {ones}, [=](const Exprs& now) { return less(1, dim_of(now[0], axis)); }, halved)[0];
  return gather(last, x.ints({0}), axis);
}

Expr reduced_flags(R kind, Expr flags, const Ints& axes) {
  const std::optional<Shape> shape = flags.type().shape();
  if (kind == R::Sum && (!shape || element_count(*shape) > kExactInFloats)) return exact_sum(flags, axes);
  const Expr result = reduced_in_floats(kind, flags, axes);
  if (!is_extreme(kind) || shape) return result;
  // The extreme of nothing.
  return kind == R::Max ? select(less(result, 0), INT32_MIN, result) : select(less(1, result), INT32_MAX, result);
}

Expr exact_reduction(const ops::Reduce& op, Expr x, const Ints& axes) {
  if (is_flag(x.value())) {
    x = reduced_flags(op.kind, x, axes);
  } else if (op.kind == R::Prod) {
    for (const int64_t axis : axes) x = exact_product(x, axis);
  } else {
    x = op.kind == R::Sum ? exact_sum(x, axes) : cast(exact_extreme(op.kind, as_int32(x), axes), x.dtype());
  }
  return op.keep_dims ? x : squeeze(x, axes);
}

/// The runtime's quotient is near, so that of the remainder is small and exact.
Expr exact_quotient(Expr a, Expr b) {
  const Expr rough = a / b;
  const Expr close = rough + (a - rough * b) / b;
  const Expr overshoots = cast(less(sign_of(a - close * b) * sign_of(a), 0), a.dtype());
  return close - overshoots * sign_of(a) * sign_of(b);
}

/// Whether the numbers are flags or small constants, which are left to the runtime's own ops.
bool is_small(const Value* value) {
  if (!value->constant()) return is_flag(value);
  return std::ranges::all_of(to_ints(*value->constant()),
                             [](int64_t n) { return -kExactInFloats <= n && n <= kExactInFloats; });
}

bool compares_integers(const Value* condition) {
  return condition->made_by<ops::Binary>() && is_index(condition->producer().input(0)->dtype());
}

}  // namespace

void make_integer_reductions_exact(Graph& graph, const Target& target) {
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    const auto* op = node.as<ops::Reduce>();
    if (!op || !is_index(node.output()->dtype())) return;
    // Where int64 is whole, the arithmetic is in float64.
    const bool is_modest = is_flag(node.input(0)) || node.input(0)->type.elements;
    if (!target.narrows_integers && (is_extreme(op->kind) || is_modest)) return;
    const Ints axes = distinct_axes(fixed_ints(node.input(1)), node.input(0)->type.rank());
    Rewriter::replace(node, exact_reduction(*op, {rewriter, node.input(0)}, axes).value());
  });
}

void make_integer_steps_exact(Graph& graph) {
  for_each_node(graph, [](Node& node, Rewriter& rewriter) {
    if (node.output_count() != 1 || !is_index(node.output()->dtype())) return;
    const Exprs in = inputs_of(node, rewriter);
    if (is_kind(node, B::Div) && !is_small(node.input(0))) {
      Rewriter::replace(node, exact_quotient(in[0], in[1]).value());
    } else if (node.is<ops::Select>() && !compares_integers(node.input(0))) {
      // It would be fused with what makes its condition, in floats.
      if (is_small(node.input(1)) && is_small(node.input(2))) return;
      Rewriter::replace(node, (in[2] + cast(in[0], in[1].dtype()) * (in[1] - in[2])).value());
    } else if (node.is<ops::Pad>() && in.size() > 2 && !is_small(node.input(2))) {
      Rewriter::replace(node, (emit(node.op(), {in[0] - in[2], in[1]}) + in[2]).value());
    }
  });
}

}  // namespace thaw::exporting
