// Activations that Keras and TensorFlow write as several ops.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

using enum Binary::Kind;
using enum Unary::Kind;

// Maximum(x, c), Minimum(x, c)  ->  Clamp(x)
bool find_clamp(Node& node, Rewriter& rewriter) {
  for (const Binary::Kind kind : {Maximum, Minimum}) {
    const auto clamp = [&](Value* x, const Value* bound) {
      const std::optional<double> number = scalar_of(bound);
      if (!number || std::isnan(*number) || !is_float(x->dtype())) return false;
      return Rewriter::replace(
          node, rewriter.emit(kind == Maximum ? ops::Clamp{.low = *number} : ops::Clamp{.high = *number}, {x}));
    };
    if (in_either_order(only_output(node), kind, clamp)) return true;
  }
  return false;
}

// Clamp(Clamp(x))  ->  Clamp(x)
bool merge_clamps(Node& node, Rewriter& rewriter) {
  const auto* outer = node.as<ops::Clamp>();
  const auto* inner = outer ? node.input(0)->made_by<ops::Clamp>() : nullptr;
  if (!inner || !node.input(0)->has_one_reader()) return false;
  const auto bounded = [&](double bound) { return std::min(std::max(bound, outer->low), outer->high); };
  return Rewriter::replace(
      node, rewriter.emit(ops::Clamp{bounded(inner->low), bounded(inner->high)}, node.input(0)->producer().inputs()));
}

// Maximum(x, x * slope)  ->  PRelu(x, slope), for a slope in (0, 1)
// Relu(x) + Relu(-x) * c  ->  PRelu(x, -c);  Relu(x) - Relu(-x) * c  ->  PRelu(x, c)
bool find_prelu(Node& node, Rewriter& rewriter) {
  const Value* result = only_output(node);
  const auto by_maximum = [&](Value* x, const Value* scaled) {
    Value* slope = partner_of(scaled, Mul, x);
    const double number = scalar_of(slope).value_or(0);
    return number > 0 && number < 1 && Rewriter::replace(node, rewriter.emit(ops::PRelu{}, {x, slope}));
  };
  const auto by_halves = [&](const Value* positive, const Value* scaled) {
    Value* x = input_of(positive, ops::Clamp{0});
    return x && in_either_order(scaled, Mul, [&](const Value* negative, Value* factor) {
             if (!factor->constant() || input_of(input_of(negative, ops::Clamp{0}), Neg) != x) return false;
             const Expr slope(rewriter, factor);
             return replace(
                 node, emit(ops::PRelu{}, {slope.with(x), inputs_of(result, Sub).first ? slope : unary(Neg, slope)}));
           });
  };
  const auto [minuend, subtrahend] = inputs_of(result, Sub);
  return in_either_order(result, Maximum, by_maximum) || in_either_order(result, Add, by_halves) ||
         (minuend && by_halves(minuend, subtrahend));
}

/// A value as a number times other values, however the product is bracketed. It looks no further into `whole`.
struct Product {
  explicit Product(Value* value, const Value* whole = nullptr, int depth = 3) : whole_(whole) {
    multiply(value, depth);
  }

  /// Whether it is `number` times exactly these factors. A model's constants have float32's precision, or less.
  bool is(double number, const Values& wanted) const {
    return std::fabs(coefficient - number) <= 1e-6 * std::fabs(number) && std::ranges::is_permutation(factors, wanted);
  }

  double coefficient = 1;
  Values factors;

 private:
  void multiply(Value* value, int depth) {
    const Value* opened = value != whole_ && depth > 0 ? value : nullptr;
    if (const std::optional<double> number = scalar_of(value)) {
      coefficient *= *number;
    } else if (const auto [a, b] = inputs_of(opened, Mul); a) {
      multiply(a, depth - 1);
      multiply(b, depth - 1);
    } else if (const auto [dividend, divisor] = inputs_of(opened, Div); scalar_of(divisor)) {
      coefficient /= *scalar_of(divisor);
      multiply(dividend, depth - 1);
    } else if (const auto [base, exponent] = inputs_of(opened, Pow); scalar_of(exponent) == 3) {
      factors.insert(factors.end(), 3, base);
    } else if (Value* squared = input_of(opened, Square)) {
      factors.insert(factors.end(), 2, squared);
    } else if (Value* negated = input_of(opened, Neg)) {
      coefficient = -coefficient;
      multiply(negated, depth - 1);
    } else if (value) {
      factors.push_back(value);
    }
  }

  const Value* whole_;
};

/// Whether the value is sqrt(2 / pi) * (x + 0.044715 x^3).
bool is_gelu_polynomial(Value* value, Value* x) {
  const Product scaled(value, x);
  if (scaled.factors.size() != 1 || !scaled.is(std::numbers::sqrt2 * std::numbers::inv_sqrtpi, scaled.factors))
    return false;
  return Product(partner_of(scaled.factors[0], Add, x), x).is(0.044715, {x, x, x});
}

/// The activation that `product` is, taken as x times a gate.
std::optional<Unary::Kind> gated_activation(const Product& product, Value* x, Value* gate) {
  constexpr double kRootOfHalf = 1 / std::numbers::sqrt2;
  if (product.is(1, {x, gate}) && input_of(gate, Sigmoid) == x) return Swish;
  if (product.is(1.0 / 6, {x, gate}) && without_added(input_of(gate, ops::Clamp{0, 6}), 3) == x) return HardSwish;
  if (!product.is(0.5, {x, gate})) return std::nullopt;
  if (Product(input_of(without_added(gate, 1), Erf), x).is(kRootOfHalf, {x})) return Gelu;
  if (Product(input_of(gate, Erfc), x).is(-kRootOfHalf, {x})) return Gelu;
  if (is_gelu_polynomial(input_of(without_added(gate, 1), Tanh), x)) return GeluTanh;
  return std::nullopt;
}

// x * Sigmoid(x)  ->  Swish(x), and likewise hard swish and both GELUs.
bool find_gated_activation(Node& node, Rewriter& rewriter) {
  Value* result = only_output(node);
  if ((!inputs_of(result, Mul).first && !inputs_of(result, Div).first) || result->dtype() != DType::Float32)
    return false;
  // x may be a product itself, so each value that the outer two levels multiply is tried for it.
  for (const int depth : {1, 2}) {
    for (Value* x : Product(result, nullptr, depth).factors) {
      const Product product(result, x);
      if (product.factors.size() != 2) continue;
      const auto kind = gated_activation(product, x, product.factors[product.factors[0] == x ? 1 : 0]);
      if (kind) return replace(node, unary(*kind, {rewriter, x}));
    }
  }
  return false;
}

}  // namespace

std::vector<Pattern> activation_patterns() {
  return {{"find_clamp", find_clamp},
          {"merge_clamps", merge_clamps},
          {"find_prelu", find_prelu},
          {"find_gated_activation", find_gated_activation}};
}

}  // namespace thaw::passes
