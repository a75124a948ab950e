#include <cmath>
#include <numbers>

#include "export/lower/rules.h"
#include "ops/normalize.h"

namespace thaw::exporting {
namespace {

using ops::binary;
using ops::select;

Expr abs(Expr x) { return unary(U::Abs, x); }
Expr exp(Expr x) { return unary(U::Exp, x); }
Expr sqrt(Expr x) { return unary(U::Sqrt, x); }

/// It overflows later than exp(x) / 2.
Expr half_exp(Expr x) { return exp(x - std::numbers::ln2); }

Expr polynomial(Expr x, const std::vector<double>& highest_first) {
  Expr sum = x.scalar(highest_first[0]);
  for (size_t i = 1; i < highest_first.size(); ++i) sum = sum * x + highest_first[i];
  return sum;
}

/// The series where x is so small that `direct` would cancel.
Expr near_zero(Expr x, const std::vector<double>& series, Expr direct) {
  require(x.dtype() == DType::Float32, "its series is too short for {}", x.dtype());
  return select(less(abs(x), 0.05), x * polynomial(x, series), direct);
}

/// For x >= 0: a Chebyshev fit, with a relative error of 1.2e-7.
Expr upper_erfc(Expr x) {
  require(x.dtype() == DType::Float32, "its series is too short for {}", x.dtype());
  const Expr t = 1 / (1 + x * 0.5);
  return t * exp(polynomial(t, {0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418,
                                0.37409196, 1.00002368, -1.26551223}) -
                 x * x);
}

Expr inverse_function(U kind, Expr x) {
  switch (kind) {
    case U::Asin: return binary(B::Atan2, x, sqrt((1 - x) * (1 + x)));
    case U::Acos: return binary(B::Atan2, sqrt((1 - x) * (1 + x)), x);
    case U::Atan:
      require(x.dtype() == DType::Float32, kNoSuchOp);  // Each format has either this or Atan2, for float32 only.
      return binary(B::Atan2, x, broadcast_to(x.scalar(1), shape_of(x)));
    case U::Asinh:
      return unary(U::Sign, x) * select(less(1e9, abs(x)), unary(U::Log, abs(x)) + std::numbers::ln2,
                                        unary(U::Log1p, abs(x) + x * x / (1 + sqrt(x * x + 1))));
    case U::Acosh: return unary(U::Log, x + sqrt(x - 1) * sqrt(x + 1));
    case U::Atanh: return (unary(U::Log1p, x) - unary(U::Log1p, 0 - x)) * 0.5;
    default: fail(kNoSuchOp);
  }
}

Expr from_unary(const ops::Unary& op, const In& in) {
  constexpr double kSeluScale = 1.0507009873554805;
  constexpr double kSeluAlpha = 1.6732632423543772;
  constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;
  const Expr& x = in[0];
  switch (op.kind) {
    case U::Abs: return larger(x, 0 - x);
    case U::Neg: return x * -1;
    case U::Sign: return is_integer(x.dtype()) ? sign_of(x) : select(less(0, x), 1, select(less(x, 0), -1, x));
    case U::Square: return x * x;
    case U::Reciprocal: return 1 / x;
    case U::Rsqrt: return 1 / sqrt(x);
    case U::Expm1: return near_zero(x, {1. / 120, 1. / 24, 1. / 6, 0.5, 1}, exp(x) - 1);
    case U::Log1p: return near_zero(x, {-1. / 6, 0.2, -0.25, 1. / 3, -0.5, 1}, unary(U::Log, x + 1));
    case U::Tan: return unary(U::Sin, x) / unary(U::Cos, x);
    case U::Sinh:
      return select(less(abs(x), 1), (unary(U::Expm1, x) - unary(U::Expm1, 0 - x)) * 0.5,
                    half_exp(x) - half_exp(0 - x));
    case U::Cosh: return half_exp(x) + half_exp(0 - x);
    case U::Erf:
      return near_zero(x, {kErfSlope / 10, 0, -kErfSlope / 3, 0, kErfSlope},
                       unary(U::Sign, x) * (1 - upper_erfc(abs(x))));
    case U::Erfc: return select(less(x, 0), 2 - upper_erfc(abs(x)), upper_erfc(abs(x)));
    case U::Elu: return select(less(x, 0), unary(U::Expm1, x), x);
    case U::Selu: return select(less(x, 0), unary(U::Elu, x) * kSeluAlpha, x) * kSeluScale;
    case U::Softplus: return larger(x, 0) + unary(U::Log1p, exp(0 - abs(x)));
    case U::Softsign: return x / (abs(x) + 1);
    case U::Swish: return x * unary(U::Sigmoid, x);
    case U::HardSwish: return x * emit(ops::Clamp{0, 6}, {x + 3}) / 6;
    case U::Gelu: return x * (unary(U::Erf, x / std::numbers::sqrt2) + 1) * 0.5;
    case U::GeluTanh:
      return x * (unary(U::Tanh, (x + x * x * x * 0.044715) * (kErfSlope / std::numbers::sqrt2)) + 1) * 0.5;
    case U::IsNan: return binary(B::NotEqual, x, x);
    case U::IsInf: return equal(abs(x), kInfinity);
    case U::IsFinite: return less(abs(x), kInfinity);
    case U::Not: return -1 - x;
    default: return inverse_function(op.kind, x);
  }
}

Expr atan2(Expr y, Expr x) {
  const auto is_negative = [](Expr value) { return less(value + 1 / value, 0); };                  // Minus zero too.
  const Expr slope = select(equal(abs(y), abs(x)), unary(U::Sign, y) * unary(U::Sign, x), y / x);  // Two infinities.
  const Expr angle = select(equal(y, 0), y, unary(U::Atan, slope));
  return select(is_negative(x), angle + select(is_negative(y), y.scalar(-std::numbers::pi), std::numbers::pi), angle);
}

/// Long division of vectors of finite, positive numbers. Each of its subtractions is exact.
Expr exact_remainder(Expr a, Expr b) {
  const auto any = [](Expr flags) { return less(0, reduce(R::Sum, as_float(reshape(flags, Ints{-1})), {0})); };
  const auto may_double = [](const Exprs& now) { return at_most(now[1] * 2, now[0]); };
  const Expr multiple = ops::loop(
      {a, b}, [&](const Exprs& now) { return any(may_double(now)); },
      [&](const Exprs& now) {
        return Exprs{now[0], select(may_double(now), now[1] * 2, now[1])};
      })[1];
  return ops::loop(
      {a, multiple, b}, [&](const Exprs& now) { return any(at_most(now[2], now[0])); },
      [](const Exprs& now) {
        return Exprs{select(at_most(now[1], now[0]), now[0] - now[1], now[0]), larger(now[1] * 0.5, now[2]), now[2]};
      })[0];
}

Expr float_remainder(Expr a, Expr b, const Target& target) {
  if (!target.rounds_remainders) return unary(U::Sign, a) * binary(B::FloorMod, abs(a), abs(b));
  const Expr is_defined = both(unary(U::IsFinite, a), at_most(std::numeric_limits<float>::min(), abs(b)));
  const Expr rest = exact_remainder(flat(select(is_defined, abs(a), 0)), flat(select(is_defined, abs(b), 1)));
  return select(is_defined, unary(U::Sign, a) * reshape(rest, shape_of(is_defined)), std::nan(""));
}

Expr from_binary(const ops::Binary& op, const In& in) {
  const Expr& a = in[0];
  const Expr& b = in[1];
  const auto signs_differ = [&](Expr rest) { return less(unary(U::Sign, rest) * unary(U::Sign, b), 0); };
  switch (op.kind) {
    case B::FloorDiv: {
      const Expr quotient = a / b;
      return is_float(a.dtype()) ? unary(U::Floor, quotient)
                                 : quotient - cast(signs_differ(a - quotient * b), a.dtype());
    }
    case B::FloorMod: {
      const Expr rest = binary(B::Mod, a, b);
      if (is_integer(a.dtype())) return rest + b * cast(signs_differ(rest), a.dtype());
      return select(signs_differ(rest), rest + b, rest);
    }
    case B::Mod:
      require(a.dtype() != DType::Float64, kNoSuchOp);  // Without this or FloorMod, neither can stand for the other.
      return is_float(a.dtype()) ? float_remainder(a, b, *in.target) : a - a / b * b;
    case B::Atan2: return atan2(a, b);
    case B::SquaredDifference: return (a - b) * (a - b);
    case B::NotEqual: return unary(U::Not, equal(a, b));
    case B::Greater:
    case B::GreaterEqual:
      require(a.dtype() == DType::Float32, "the format has no such op for {}", a.dtype());
      return binary(op.kind == B::Greater ? B::Less : B::LessEqual, b, a);
    case B::Xor: require(a.dtype() == DType::Bool, kNoSuchOp); return binary(B::NotEqual, a, b);
    default: fail("the format has no such op for {}", a.dtype());
  }
}

Expr from_clamp(const ops::Clamp& op, const In& in) {
  const Expr x = op.low == -kInfinity ? in[0] : larger(in[0], op.low);
  return op.high == kInfinity ? x : smaller(x, op.high);
}

Expr from_prelu(const ops::PRelu& /*op*/, const In& in) { return select(less(0, in[0]), in[0], in[0] * in[1]); }
Expr from_affine(const ops::Affine& /*op*/, const In& in) { return in[0] * in[1] + in[2]; }

// Softmax along any axis  ->  along the last
Expr from_softmax(const ops::Softmax& op, const In& in) {
  const int64_t rank = in[0].type().rank();
  Ints order = iota(rank);
  std::swap(order[normalize_axis(op.axis, rank)], order.back());
  if (order != iota(rank)) return transpose(emit(ops::Softmax{-1, op.log}, {transpose(in[0], order)}), order);
  const Expr shifted = in[0] - reduce(R::Max, in[0], {rank - 1}, true);
  const Expr sum = reduce(R::Sum, exp(shifted), {rank - 1}, true);
  return op.log ? shifted - unary(U::Log, sum) : exp(shifted) / sum;
}

Expr from_l2_normalize(const ops::L2Normalize& op, const In& in) {
  return in[0] / sqrt(larger(reduce(R::Sum, in[0] * in[0], op.axes, true), op.epsilon));
}

Expr from_standardize(const ops::Standardize& op, const In& in) {
  const Expr centred = in[0] - reduce(R::Mean, in[0], op.axes, true);
  return centred / sqrt(reduce(R::Mean, centred * centred, op.axes, true) + op.epsilon);
}

// The sums over neighbouring channels are a product with a band of ones.
Expr from_lrn(const ops::Lrn& op, const In& in) {
  const Expr channels = as_float(range_to(dim_of(in[0], -1)));
  const Expr band = as_float(less(abs(expand_dims(channels, 1) - channels), op.radius + 0.5));
  return in[0] * binary(B::Pow, matmul(in[0] * in[0], band) * op.alpha + op.bias, -op.beta);
}

}  // namespace

Rules elementwise_rules() {
  return {rule(from_unary),   rule(from_binary),       rule(from_clamp),       rule(from_prelu), rule(from_affine),
          rule(from_softmax), rule(from_l2_normalize), rule(from_standardize), rule(from_lrn)};
}

}  // namespace thaw::exporting
