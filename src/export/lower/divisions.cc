// A product with a reciprocal makes 41 / 41 less than 1, which matters where the quotient is rounded, compared or
// sorted. The lowest integer has no quotient by -1.

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

/// Whether an exact number mostly stays exact.
bool hands_on(const Use& use) {
  const Node& node = *use.node;
  return node.op().moves(use.input) ||
         node.is<ops::Clamp, ops::PRelu, ops::GatherNd, ops::ScatterNd, ScatterElements>() ||
         is_kind(node, B::Add, B::Sub, B::Mul, B::Div, B::Maximum, B::Minimum, U::Abs, U::Neg, U::Sqrt, R::Max, R::Min,
                 kMaxPool);
}

/// Whether the last bit of a value may soon decide a result. That is assumed of one that enters or leaves a region.
bool is_decisive(const Value* value, const Graph& top, int steps_left = 6) {
  const auto decides = [&](const Use& use) {
    const Node& node = *use.node;
    if (node.output_count() == 0) return std::ranges::count(top.outputs(), value) == 0;
    if (!node.regions().empty() || is_kind(node, U::Floor, U::Ceil, U::Round, B::FloorMod, B::Mod)) return true;
    if (node.is<ops::TopK, ops::ArgExtreme>()) return true;
    if (node.is<ops::Cast, ops::Binary>() && !is_float(node.output()->dtype())) return true;
    return hands_on(use) && std::ranges::any_of(node.outputs(), [&](const Value* result) {
             return is_float(result->dtype()) && is_decisive(result, top, steps_left - 1);
           });
  };
  return steps_left > 0 && std::ranges::any_of(value->uses(), decides);
}

/// The remainder is exact, since each factor is split in halves whose products float32 holds.
Expr corrected_quotient(Expr a, Expr b) {
  constexpr int kHalfOfBits = 12;
  const Expr rough = unfused(a / b);
  Expr rest = a;
  const Expr rough_high = without_last_bits(rough, kHalfOfBits);
  const Expr b_high = without_last_bits(b, kHalfOfBits);
  for (const Expr& first : {rough_high, rough - rough_high}) {
    for (const Expr& second : {b_high, b - b_high}) rest = rest - first * second;
  }
  const Expr corrected = rough + rest / b;
  return ops::select(both(unary(U::IsFinite, corrected), unary(U::IsFinite, a / b)), corrected, a / b);
}

/// For the inputs of a Div.
Expr float_quotient(const Exprs& in, const Target& target) {
  const bool is_reciprocal = passes::is_all(in[0].value(), 1);
  if (is_power_of_two(in[1].value())) return in[0] / in[1];
  if (target.multiplies_by_reciprocals && !is_reciprocal) return corrected_quotient(in[0], in[1]);
  // A Maximum that changes nothing stands between the two ops.
  if (target.fuses_divisions && is_reciprocal) return larger(in[0] / in[1], -kInfinity);
  if (target.fuses_divisions && in[0].value()->made_by<ops::MatMul>()) return larger(in[0], -kInfinity) / in[1];
  return in[0] / in[1];
}

bool are_sizes(const Type& type) { return type.elements && std::ranges::all_of(*type.elements, &Dim::is_nonnegative); }

}  // namespace

void keep_decisive_quotients(Graph& graph, const Target& target) {
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (!is_kind(node, B::Div, R::Mean) || node.output()->dtype() != DType::Float32) return;
    if (!is_decisive(node.output(), graph)) return;
    Exprs in = inputs_of(node, rewriter);
    if (const auto* mean = node.as<ops::Reduce>()) in = sum_and_count(*mean, in[0], in[1]);
    passes::replace(node, float_quotient(in, target));
  });
}

void avoid_division_by_minus_one(Graph& graph) {
  for_each_node(graph, [](Node& node, Rewriter& rewriter) {
    if (!is_kind(node, B::Div, B::FloorDiv, B::Mod, B::FloorMod) || !is_index(node.output()->dtype())) return;
    const Exprs in = inputs_of(node, rewriter);
    if (are_sizes(in[0].type()) || are_sizes(in[1].type())) return;
    if (in[1].constant() && std::ranges::count(to_ints(*in[1].constant()), -1) == 0) return;
    const Expr negates = equal(in[1], -1);
    const Expr result = emit(node.op(), {in[0], select(negates, 1, in[1])});
    passes::replace(node, is_kind(node, B::Div, B::FloorDiv) ? select(negates, 0 - result, result) : result);
  });
}

}  // namespace thaw::exporting
