// Ways around a runtime that computes some ops on integers in float32, and int64 in 32 bits.

#include <unordered_map>

#include "export/lower/rules.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/hash_table.h"
#include "ops/lookup.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace thaw::exporting {
namespace {

using ops::select;

/// A running sum stays in integers.
Expr exact_sum(Expr x, const Ints& axes) {
  for (const int64_t axis : axes) {
    const Expr sums = emit(ops::Cumulative{}, {padded_after(x, axis, x.integer(1)), x.integer(axis)});
    x = gather(sums, slice(shape_of(x), axis, axis + 1), axis);
  }
  return x;
}

/// The high 16 bits decide, and then the low ones. float32 holds either.
Expr exact_extreme(R kind, Expr x, const Ints& axes) {
  constexpr double kBase = 1 << 16;
  const Expr low = ops::binary(B::And, x, kBase - 1);
  const Expr high = (x - low) / kBase;
  const Expr best_high = reduce(kind, high, axes, true);
  const Expr best_low = reduce(kind, select(equal(high, best_high), low, kind == R::Max ? -1 : kBase), axes, true);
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

Expr exact_reduction(const ops::Reduce& op, Expr x, const Ints& axes) {
  if (op.kind == R::Prod) {
    for (const int64_t axis : axes) x = exact_product(x, axis);
  } else {
    x = op.kind == R::Sum ? exact_sum(x, axes) : cast(exact_extreme(op.kind, as_int32(x), axes), x.dtype());
  }
  return op.keep_dims ? x : squeeze(x, axes);
}

Expr exact_quotient(Expr a, Expr b) {
  const Expr rough = a / b;
  const Expr close = rough + (a - rough * b) / b;
  const Expr overshoots = cast(less(sign_of(a - close * b) * sign_of(a), 0), a.dtype());
  return close - overshoots * sign_of(a) * sign_of(b);
}

/// Whether the numbers are sizes, flags or small constants, which are left to the runtime's own ops.
bool is_small(const Value* value) {
  if (!is_integer(value->dtype())) return false;
  const Node& source = value->producer();
  if (value->constant())
    return std::ranges::all_of(to_ints(*value->constant()), [](int64_t n) { return -(1 << 24) <= n && n <= 1 << 24; });
  return value->type.elements || (source.is<ops::Cast>() && source.input(0)->dtype() == DType::Bool);
}

/// How far an int64 value may be from fitting in 32 bits.
enum class Width : std::uint8_t {
  Size,     ///< It comes from shapes, indices or narrow integers.
  Data,     ///< It comes from the inputs, and fits as far as they do.
  Sum,      ///< It adds such values, so it is right where the result fits.
  Product,  ///< It multiplies them, or holds a constant that does not fit.
};

class WideArithmetic {
 public:
  explicit WideArithmetic(Obstacles& obstacles) : obstacles_(obstacles) {}

  void check(const Graph& graph) {
    for (const Value* input : graph.inputs()) raise(input, {Width::Data});
    follow(graph);
    for (const Value* output : graph.outputs()) refuse_from(Width::Sum, output);
  }

 private:
  struct Origin {
    Width width = Width::Size;
    const Node* node = nullptr;
  };

  void raise(const Value* value, const Origin& origin) {
    if (value->dtype() == DType::Int64 && origin.width > origins_[value].width) origins_[value] = origin;
  }

  void hand_on(const Values& from, const Values& to) {
    for (size_t i = 0; i < to.size(); ++i) raise(to[i], Origin(origins_[from[i]]));
  }

  void refuse_from(Width least, const Value* value) {
    const Origin& origin = origins_[value];
    if (origin.width >= least) obstacles_.add(*origin.node, "the runtime computes int64 in 32 bits");
  }

  void follow(const Graph& graph) {
    for (const Node& node : graph.nodes()) node.regions().empty() ? follow_op(node) : follow_regions(node);
  }

  void follow_regions(const Node& node) {
    const Values arguments = ops::part(node.inputs(), node.is<ops::If>() ? 1 : 0);
    if (node.is<ops::While>()) hand_on(arguments, node.outputs());
    for (const auto& region : node.regions()) {
      hand_on(arguments, region->inputs());
      follow(*region);
      if (node.is<ops::If>() || region == node.regions().back()) hand_on(region->outputs(), node.outputs());
    }
  }

  static bool adds(const Node& node) {
    return is_kind(node, B::Add, B::Sub, R::Sum, R::Mean, U::Neg, U::Abs) || node.is<ops::Cumulative>();
  }

  static bool multiplies(const Node& node) {
    const auto is_mask = [](const Value* value) { return is_small(value) && value->made_by<ops::Cast>(); };
    if (is_kind(node, B::Mul)) return std::ranges::none_of(node.inputs(), is_mask);
    return is_kind(node, B::Pow, B::LeftShift, B::SquaredDifference, R::Prod, U::Square) || node.is<ops::MatMul>();
  }

  static bool is_huge(const Node& node) {
    const auto* constant = node.as<Constant>();
    return constant && constant->value.dtype() == DType::Int64 &&
           std::ranges::any_of(constant->value.values<int64_t>(),
                               [](int64_t n) { return n != static_cast<int32_t>(n); });
  }

  /// The inputs that hold what the op computes with, and not indices or sizes.
  static Values operands_of(const Node& node) {
    if (node.is<ops::ShapeOf, ops::NonZero, ops::ArgExtreme, ops::SearchSorted, ops::FindKey>()) return {};
    if (node.is<ops::TableFind>()) return {node.input(2), node.input(4)};
    if (!node.op().moves(0) && !node.op().moves(1)) return node.inputs();
    Values moved;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.op().moves(i)) moved.push_back(node.input(i));
    }
    return moved;
  }

  void follow_op(const Node& node) {
    Origin origin;
    for (const Value* input : operands_of(node)) {
      if (origins_[input].width > origin.width) origin = origins_[input];
    }
    const bool widens_data =
        node.is<ops::Cast>() && element_size(node.input(0)->dtype()) >= 4 && !is_small(node.input(0));
    if (widens_data && origin.width == Width::Size) origin = {Width::Data};
    if (origin.width == Width::Data && adds(node)) origin = {Width::Sum, &node};
    if (is_huge(node) || (origin.width != Width::Size && multiplies(node))) origin = {Width::Product, &node};
    if (is_kind(node, B::Mod, B::FloorMod) && is_small(node.input(1))) origin = {};
    for (const Value* output : node.outputs()) raise(output, origin);

    // The low bits of a product are right, but these need the high ones too.
    const bool is_float_cast = node.is<ops::Cast>() && is_float(node.output()->dtype());
    if (!is_float_cast && !node.is<ops::FindKey, ops::TableFind>() &&
        !is_kind(node, B::Div, B::FloorDiv, B::Mod, B::FloorMod, B::RightShift))
      return;
    for (const Value* input : node.inputs()) {
      if (!node.is<ops::TableFind>() || input != node.input(0)) refuse_from(Width::Product, input);
    }
  }

  Obstacles& obstacles_;
  std::unordered_map<const Value*, Origin> origins_;
};

}  // namespace

void make_integer_reductions_exact(Graph& graph, const Target& target) {
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    const auto* op = node.as<ops::Reduce>();
    if (!op || !is_index(node.output()->dtype()) || is_small(node.input(0))) return;
    if (!target.narrows_integers && op->kind >= R::Max) return;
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
    } else if (node.is<ops::Pad>() && in.size() > 2 && !is_small(node.input(2))) {
      Rewriter::replace(node, (emit(node.op(), {in[0] - in[2], in[1]}) + in[2]).value());
    }
  });
}

void find_wide_arithmetic(const Graph& graph, Obstacles& obstacles) { WideArithmetic(obstacles).check(graph); }

}  // namespace thaw::exporting
