// A product with a reciprocal makes 41 / 41 less than 1, which matters where the quotient is floored or compared.

#include "export/lower/rules.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

/// Whether the last bit of a value may soon decide a result.
bool is_decisive(const Value* value, int steps_left = 6) {
  return steps_left > 0 && std::ranges::any_of(value->uses(), [&](const Use& use) {
           const Node& node = *use.node;
           if (node.output_count() != 1) return false;
           if (is_kind(node, U::Floor, U::Ceil, U::Round, B::FloorMod, B::Mod)) return true;
           if (node.is<ops::Cast, ops::Binary>() && !is_float(node.output()->dtype())) return true;
           const bool hands_on = node.op().moves(use.input) || node.is<ops::Clamp>() ||
                                 is_kind(node, B::Add, B::Sub, B::Mul, B::Maximum, B::Minimum, U::Abs, kMaxPool);
           return hands_on && is_decisive(node.output(), steps_left - 1);
         });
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

}  // namespace

void correct_decisive_divisions(Graph& graph) {
  for_each_node(graph, [](Node& node, Rewriter& rewriter) {
    if (!is_kind(node, B::Div) || node.output()->dtype() != DType::Float32) return;
    if (is_power_of_two(node.input(1)) || passes::is_all(node.input(0), 1) || !is_decisive(node.output())) return;
    passes::replace(node, corrected_quotient({rewriter, node.input(0)}, {rewriter, node.input(1)}));
  });
}

}  // namespace thaw::exporting
