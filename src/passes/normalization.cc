// Normalizations that Keras and TensorFlow write as several ops.
#include <cmath>

#include "ops/normalize.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

using enum Binary::Kind;
using enum Unary::Kind;
using enum ops::Reduce::Kind;

// e / Sum(e), where e = Exp(x - Max(x))  ->  Softmax(x)
bool find_softmax(Node& node, Rewriter& rewriter) {
  const auto [powers, total] = inputs_of(only_output(node), Div);
  const auto [x, largest] = inputs_of(input_of(powers, Exp), Sub);
  const Reduction sum = reduction_of(total, Sum);
  const Reduction max = reduction_of(largest, Max);
  if (!x || sum.input != powers || max.input != x || sum.axes != max.axes || sum.axes.size() != 1) return false;
  const bool is_last = x->type.has_rank(sum.axes[0] + 1);
  return Rewriter::replace(node, rewriter.emit(ops::Softmax{is_last ? -1 : sum.axes[0]}, {x}));
}

// x * Rsqrt(Maximum(Sum(Square(x)), epsilon))  ->  L2Normalize(x)
bool find_l2_normalize(Node& node, Rewriter& rewriter) {
  return in_either_order(only_output(node), Mul, [&](Value* x, const Value* factor) {
    const Value* bounded = input_of(factor, Rsqrt);
    const Reduction sum = reduction_of(input_of<ops::Clamp>(bounded), Sum);
    if (input_of(sum.input, Square) != x) return false;
    const ops::Clamp& clamp = *bounded->made_by<ops::Clamp>();
    return clamp.high == ops::Clamp{}.high &&
           Rewriter::replace(node, rewriter.emit(ops::L2Normalize{sum.axes, clamp.low}, {x}));
  });
}

struct Moments {
  Value* x = nullptr;
  Value* mean = nullptr;
  ops::Standardize op;
};

/// From Mean((x - Mean(x))^2) + epsilon. x is null if the value is anything else.
Moments moments_of(const Value* padded_variance) {
  Moments found;
  in_either_order(padded_variance, Add, [&](const Value* variance, const Value* epsilon) {
    const Reduction outer = reduction_of(variance, Mean);
    const Value* difference = input_of(outer.input, Square);
    const auto [x, mean] = difference ? inputs_of(difference, Sub) : inputs_of(outer.input, SquaredDifference);
    const Reduction inner = reduction_of(mean, Mean);
    if (!x || !is_float(x->dtype()) || inner.input != x || inner.axes != outer.axes || !scalar_of(epsilon))
      return false;
    found = {x, mean, {outer.axes, *scalar_of(epsilon)}};
    return true;
  });
  return found;
}

// (x - mean) * Rsqrt(variance + epsilon), (x - mean) / Sqrt(variance + epsilon)  ->  Standardize(x)
bool find_standardize(Node& node, Rewriter& rewriter) {
  const auto standardize = [&](const Value* centred, const Value* padded_variance) {
    const Moments moments = moments_of(padded_variance);
    const auto [x, mean] = inputs_of(centred, Sub);
    return x && x == moments.x && mean == moments.mean && Rewriter::replace(node, rewriter.emit(moments.op, {x}));
  };
  if (const auto [centred, deviation] = inputs_of(only_output(node), Div); centred)
    return standardize(centred, input_of(deviation, Sqrt));
  return in_either_order(only_output(node), Mul, [&](const Value* centred, const Value* factor) {
    return standardize(centred, input_of(factor, Rsqrt));
  });
}

/// beta, if the value is beta - mean * factor or -mean * factor + beta.
Value* offset_in(const Value* shift, const Value* mean, const Value* factor) {
  if (const auto [beta, product] = inputs_of(shift, Sub); beta)
    return partner_of(product, Mul, factor) == mean ? beta : nullptr;
  Value* offset = nullptr;
  in_either_order(shift, Add, [&](const Value* product, Value* beta) {
    offset = input_of(partner_of(product, Mul, factor), Neg) == mean ? beta : nullptr;
    return offset != nullptr;
  });
  return offset;
}

// x * f + (beta - mean * f), where f = Rsqrt(variance + epsilon) * gamma  ->  Standardize(x) * gamma + beta
bool find_layer_norm(Node& node, Rewriter& rewriter) {
  return in_either_order(only_output(node), Add, [&](const Value* product, const Value* shift) {
    return in_either_order(product, Mul, [&](Value* x, const Value* factor) {
      const auto normalize = [&](const Value* inverse_deviation, Value* gamma) {
        const Moments moments = moments_of(input_of(inverse_deviation, Rsqrt));
        Value* beta = moments.x == x ? offset_in(shift, moments.mean, factor) : nullptr;
        if (!beta) return false;
        const Expr y = emit(moments.op, {{rewriter, x}});
        return replace(node, (gamma ? y * y.with(gamma) : y) + y.with(beta));
      };
      return normalize(factor, nullptr) || in_either_order(factor, Mul, normalize);
    });
  });
}

}  // namespace

std::vector<Pattern> normalization_patterns() {
  return {{"find_softmax", find_softmax},
          {"find_l2_normalize", find_l2_normalize},
          {"find_standardize", find_standardize},
          {"find_layer_norm", find_layer_norm}};
}

}  // namespace thaw::passes
