// Arithmetic that does nothing, or that one op does in place of two. Nothing here reorders a sum or a product, since a
// model may count on how each step rounds.
#include "ops/movement.h"
#include "ops/random.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

using enum Binary::Kind;

// x + 0, x - 0, x * 1, x / 1, x and true, x or false  ->  x
bool drop_neutral_operand(Node& node, Rewriter& /*rewriter*/) {
  const auto* op = node.as<Binary>();
  if (!op) return false;
  const bool is_bool = node.input(0)->dtype() == DType::Bool;
  const bool by_zero = op->kind == Add || op->kind == Sub || op->kind == Or;
  const bool by_one = op->kind == Mul || op->kind == Div || op->kind == Pow || (op->kind == And && is_bool);
  const bool commutes = op->kind != Sub && op->kind != Div && op->kind != Pow;
  for (size_t side = 0; (by_zero || by_one) && side < (commutes ? 2U : 1U); ++side) {
    Value* x = node.input(side);
    const Value* other = node.input(1 - side);
    if (is_all(other, by_one ? 1 : 0) && keeps_shape(x, other)) return Rewriter::replace(node, x);
  }
  return false;
}

// f(x, Broadcast(y))  ->  f(x, y), where x has the whole shape anyway. A constant of one element becomes a scalar.
bool shrink_operand(Node& node, Rewriter& rewriter) {
  if (!node.as<Binary>()) return false;
  for (size_t side = 0; side < 2; ++side) {
    const Value* operand = node.input(side);
    const bool is_single = operand->constant() && operand->constant()->size() == 1 && operand->type.rank() > 0;
    if ((!is_single && !operand->made_by<ops::Broadcast>()) || !keeps_shape(node.input(1 - side), operand)) continue;
    Values inputs = node.inputs();
    inputs[side] = is_single ? rewriter.constant(operand->constant()->reshaped({})) : input_of<ops::Broadcast>(operand);
    return Rewriter::replace(node, rewriter.emit(node.op(), inputs));
  }
  return false;
}

// x * x, x ^ 2  ->  Square(x)
bool find_square(Node& node, Rewriter& rewriter) {
  const auto [a, b] = inputs_of(only_output(node), Mul);
  const auto [base, exponent] = inputs_of(only_output(node), Pow);
  if ((!a || a != b) && scalar_of(exponent) != 2) return false;
  return replace(node, unary(Unary::Kind::Square, {rewriter, node.input(0)}));
}

// x * scale + shift  ->  Affine(x, scale, shift), for constants that are no scalars: a batch norm.
bool find_affine(Node& node, Rewriter& rewriter) {
  return in_either_order(only_output(node), Add, [&](Value* product, Value* shift) {
    return shift->constant() && is_float(shift->dtype()) && product->has_one_reader() &&
           in_either_order(product, Mul, [&](Value* x, Value* scale) {
             return scale->constant() && scale->constant()->size() > 1 &&
                    Rewriter::replace(node, rewriter.emit(ops::Affine{}, {x, scale, shift}));
           });
  });
}

// Select(true, a, b)  ->  a
bool decide_select(Node& node, Rewriter& /*rewriter*/) {
  if (!node.as<ops::Select>()) return false;
  const Value* condition = node.input(0);
  const size_t chosen = is_all(condition, 1) ? 1 : 2;
  if (chosen == 2 && !is_all(condition, 0)) return false;
  Value* result = node.input(chosen);
  return keeps_shape(result, condition) && keeps_shape(result, node.input(3 - chosen)) &&
         Rewriter::replace(node, result);
}

bool holds_every_value_of(DType wide, DType narrow) {
  if (narrow == DType::Bool) return true;
  if (element_size(wide) <= element_size(narrow)) return false;
  return is_float(narrow) ? is_float(wide) : is_integer(narrow) && is_integer(wide);
}

// Cast(Cast(x))  ->  x, where the way there loses nothing.  Cast(Broadcast(c))  ->  Broadcast(Cast(c))
bool shorten_cast(Node& node, Rewriter& rewriter) {
  const auto* cast = node.as<ops::Cast>();
  if (!cast) return false;
  Value* middle = node.input(0);
  if (middle->dtype() == cast->to) return Rewriter::replace(node, middle);
  if (Value* x = input_of<ops::Cast>(middle);
      x && x->dtype() == cast->to && holds_every_value_of(middle->dtype(), cast->to)) {
    return Rewriter::replace(node, x);
  }
  Value* filler = input_of<ops::Broadcast>(middle);
  return filler && filler->constant() &&
         Rewriter::replace(
             node, rewriter.emit(ops::Broadcast{}, {rewriter.emit(*cast, {filler}), middle->producer().input(1)}));
}

// Floor(1 + RandomUniform), RandomUniform >= 0  ->  ones: the mask of a dropout that keeps everything.
bool drop_noop_dropout(Node& node, Rewriter& rewriter) {
  const Value* mask = only_output(node);
  const auto [compared, rate] = inputs_of(mask, GreaterEqual);
  const Value* noise = scalar_of(rate) == 0 ? compared : without_added(input_of(mask, Unary::Kind::Floor), 1);
  Value* shape = input_of<ops::Random>(noise);
  if (!shape || noise->made_by<ops::Random>()->distribution != ops::Random::Distribution::Uniform) return false;
  return Rewriter::replace(node, rewriter.emit(ops::Broadcast{}, {rewriter.scalar(1, mask->dtype()), shape}));
}

}  // namespace

std::vector<Pattern> arithmetic_patterns() {
  return {{"drop_neutral_operand", drop_neutral_operand},
          {"shrink_operand", shrink_operand},
          {"find_square", find_square},
          {"find_affine", find_affine},
          {"decide_select", decide_select},
          {"shorten_cast", shorten_cast},
          {"drop_noop_dropout", drop_noop_dropout}};
}

}  // namespace thaw::passes
