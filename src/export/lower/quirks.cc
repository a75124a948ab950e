// Ways around what runtimes compute otherwise than their format, or TensorFlow, says.

#include <cmath>
#include <unordered_set>

#include "export/lower/rules.h"

namespace thaw::exporting {
namespace {

using ops::select;

/// Visits each node once, and none of those that the visits add.
void for_each_node(Graph& top, const std::function<void(Node&, Rewriter&)>& visit) {
  for_each_graph(top, [&](Graph& graph) {
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      Rewriter rewriter(graph, position);
      if (!position->is_erased()) visit(*position, rewriter);
    }
  });
}

/// Whether a node makes a NaN on purpose, or tests for one.
bool mentions_nan(const Node& node) {
  if (is_one_of(node, "Equal NotEqual")) return node.input(0) == node.input(1);
  const auto* constant = node.as<Constant>();
  if (!constant || !is_float(constant->value.dtype())) return is_one_of(node, "IsNan IsFinite");
  const Tensor floats = converted(constant->value, DType::Float32);
  return std::ranges::any_of(floats.values<float>(), [](float x) { return std::isnan(x); });
}

Expr guarded_extreme(const ops::Reduce& op, Expr x, Expr axes) {
  const Expr has_nan = emit(ops::Reduce{R::Max, op.keep_dims}, {unary(U::IsNan, x), axes});
  const Expr result = select(has_nan, std::nan(""), emit(op, {x, axes}));
  if (!axes.constant() || !x.type().has_rank()) return result;
  const Expr sizes = gather(shape_of(x), x.ints(distinct_axes(fixed_ints(axes.value()), x.type().rank())));
  const Expr is_empty = equal(reduce(R::Prod, sizes, {0}), 0);
  if (is_empty.constant() && to_int(*is_empty.constant()) == 0) return result;
  return select(is_empty, op.kind == R::Max ? -kInfinity : kInfinity, result);
}

Expr wrapped(Expr x, DType to) {
  const int64_t count = int64_t{1} << (8 * element_size(to));
  const int64_t offset = to == DType::Int8 || to == DType::Int16 ? count / 2 : 0;
  return ops::binary(B::And, as_int32(x) + offset, count - 1) - offset;
}

/// Veltkamp's splitting keeps the leading bits, rounded to the nearest.
Expr rounded(Expr x, DType to) {
  constexpr double kHuge = 1e33;
  const bool is_brain = to == DType::BFloat16;
  const Expr size = unary(U::Abs, x);
  // The Maximum keeps the product from being fused with the difference.
  const Expr spread = larger(x * (is_brain ? 0x1p16 + 1 : 0x1p13 + 1), std::numeric_limits<float>::lowest());
  const Expr leading = spread - (spread - x);
  if (is_brain) return select(less(size, kHuge), leading, x);
  const Expr finite = select(less(size, 0x1p-14), unary(U::Round, x * 0x1p24) * 0x1p-24, leading);
  return select(less(size, 65520), finite, x * kInfinity);
}

}  // namespace

void keep_special_values(Graph& graph, const Target& target) {
  // A guard on every activation would slow every network, so only a model that mentions NaN gets them.
  bool looks_for_nan = false;
  if (target.drops_nan)
    for_each_node(graph, [&](Node& node, Rewriter&) { looks_for_nan = looks_for_nan || mentions_nan(node); });

  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (node.output_count() != 1 || node.inputs().empty() || !is_float(node.output()->dtype())) return;
    const Expr a(rewriter, node.input(0));
    const Expr b(rewriter, node.inputs().back());
    if (is_one_of(node, "ReduceMax ReduceMin")) {
      Rewriter::replace(node, guarded_extreme(*node.as<ops::Reduce>(), a, b).value());
    } else if (looks_for_nan && is_one_of(node, "Maximum Minimum")) {
      Expr result = emit(node.op(), {a, b});
      for (const Expr& operand : {a, b}) {
        const Expr is_nan = unary(U::IsNan, operand);
        if (!is_nan.constant() || std::ranges::count(to_ints(*is_nan.constant()), 1) > 0)
          result = result - 0 / (1 - cast(is_nan, result.dtype()));  // Zero, or NaN.
      }
      Rewriter::replace(node, result.value());
    } else if (looks_for_nan && (node.as<ops::Unary>() || node.as<ops::Clamp>()) &&
               a.dtype() == node.output()->dtype()) {
      Rewriter::replace(node, select(unary(U::IsNan, a), a, emit(node.op(), {a})).value());
    }
  });
}

void make_casts_exact(Graph& graph) {
  // A model that is fed halves only gains from more precision inside.
  const bool takes_halves = std::ranges::any_of(graph.inputs(), [](const Value* x) { return is_half(x->dtype()); });
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (!node.as<ops::Cast>()) return;
    const Expr x(rewriter, node.input(0));
    const DType to = node.output()->dtype();
    if (is_integer(to) && element_size(to) <= 2 && is_integer(x.dtype())) node.set_input(0, wrapped(x, to).value());
    if (is_half(to) && x.dtype() == DType::Float32 && !takes_halves) node.set_input(0, rounded(x, to).value());
  });
}

void make_division_exact(Graph& graph) {
  for_each_node(graph, [](Node& node, Rewriter& rewriter) {
    if (!is_one_of(node, "Div") || !is_integer(node.output()->dtype()) || node.input(0)->type.elements) return;
    const Expr a(rewriter, node.input(0));
    const Expr b(rewriter, node.input(1));
    const auto sign = [](Expr x) { return cast(less(0, x), x.dtype()) - cast(less(x, 0), x.dtype()); };
    const Expr rough = a / b;
    const Expr close = rough + (a - rough * b) / b;
    const Expr overshoots = cast(less(sign(a - close * b) * sign(a), 0), a.dtype());
    Rewriter::replace(node, (close - overshoots * sign(a) * sign(b)).value());
  });
}

void find_wide_arithmetic(const Graph& graph, Obstacles& obstacles) {
  std::unordered_set<const Value*> fed(graph.inputs().begin(), graph.inputs().end());
  const auto is_wide = [&](const Value* value) { return value->dtype() == DType::Int64 && fed.contains(value); };
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.inputs(), is_wide)) continue;
    for (const Value* output : node.outputs()) {
      fed.insert(output);
      if (is_wide(output) && std::ranges::count(graph.outputs(), output) > 0 &&
          (node.as<ops::Unary>() || is_one_of(node, "Add Sub Mul Pow")))
        obstacles.add(node, "the runtime computes int64 in 32 bits");
    }
  }
}

}  // namespace thaw::exporting
