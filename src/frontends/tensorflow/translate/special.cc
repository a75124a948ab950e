// The special functions, as TensorFlow Probability uses them.
#include "ops/special.h"

#include <array>
#include <limits>
#include <numbers>

#include "frontends/tensorflow/translate/table.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using Kind = ops::Special::Kind;

Expr apply(Kind kind, Exprs arguments) {
  const DType dtype = arguments[0].dtype();
  require(is_float(dtype), ErrorKind::Unsupported, "{} is not supported here", dtype);
  Expr shape = shape_of(arguments[0]);
  for (const Expr& argument : arguments) shape = emit(ops::BroadcastShapes{}, {shape, shape_of(argument)});
  for (Expr& argument : arguments) argument = broadcast_to(cast(argument, DType::Float64), shape);
  return cast(emit(ops::Special{kind}, arguments), dtype);
}

/// Some releases of Eigen give infinities for what is no probability, where TensorFlow gives NaN.
Expr normal_quantile(Expr share) {
  using enum ops::Binary::Kind;
  const Expr is_outside = binary(Or, binary(Less, share, 0), binary(Greater, share, 1));
  return select(is_outside, std::numeric_limits<double>::quiet_NaN(), apply(Kind::Ndtri, {share}));
}

/// TensorFlow's float32 overflows with the exponential, a little sooner than the function itself would.
Expr growing_bessel(Kind kind, Expr x) {
  using enum ops::Unary::Kind;
  if (x.dtype() != DType::Float32) return apply(kind, {x});
  return unary(Exp, unary(Abs, x)) * apply(kind == Kind::BesselI0 ? Kind::BesselI0e : Kind::BesselI1e, {x});
}

/// The coefficients begin with that of the highest power.
Expr horner(Expr x, std::span<const double> coefficients) {
  Expr sum = x * coefficients[0] + coefficients[1];
  for (const double coefficient : coefficients.subspan(2)) sum = sum * x + coefficient;
  return sum;
}

/// In arithmetic that fuses. The quotient is fitted to erfinv(x) / x for every float32 below 1, within 6e-7 of it.
Expr inverse_error_function_of_floats(Expr x) {
  using enum ops::Unary::Kind;
  constexpr std::array kAbove = {0.00518094888, 0.103805505, 0.522663116, 1.49297881, 2.21501017, 2.13278604};
  constexpr std::array kBelow = {-0.000900799525, 0.0133171575, 0.0550878532, 0.416357636, 0.546009123, 1.0};
  const Expr u = unary(Sqrt, 1 - unary(Log, (1 - x) * (1 + x))) - 2.5;
  const Expr is_end = binary(ops::Binary::Kind::Equal, unary(Abs, x), 1);
  return x * select(is_end, std::numeric_limits<double>::infinity(), horner(u, kAbove) / horner(u, kBelow));
}

Results inverse_error_function(Context& c) {
  const Expr x = c.input(0);
  if (x.dtype() == DType::Float32) return inverse_error_function_of_floats(x);
  return cast(normal_quantile(cast(x, DType::Float64) * 0.5 + 0.5) / std::numbers::sqrt2, x.dtype());
}

Results running_log_sum(Context& c) {
  const Expr x = c.input(0);
  require(is_float(x.dtype()), ErrorKind::Unsupported, "{} is not supported here", x.dtype());
  const ops::CumulativeLogSumExp op{c.attrs().flag("exclusive", false), c.attrs().flag("reverse", false)};
  return cast(emit(op, {cast(x, DType::Float64), c.input(1)}), x.dtype());
}

/// Read as an integer, a float moves away from zero by gaining one.
Results next_after(Context& c) {
  using enum ops::Binary::Kind;
  const Expr from = c.input(0);
  const Expr to = c.input(1);
  require(from.dtype() == DType::Float32 || from.dtype() == DType::Float64, ErrorKind::Unsupported,
          "{} is not supported here", from.dtype());
  const auto bits_of = [](Expr x) {
    return emit(ops::Bitcast{x.dtype() == DType::Float32 ? DType::Int32 : DType::Int64}, {x});
  };
  const Expr bits = bits_of(from);
  const Expr sign = bits_of(from.scalar(-0.0));
  const Expr grows = binary(Equal, binary(Less, from, to), binary(GreaterEqual, bits, 0));
  const Expr is_zero = binary(Equal, binary(Or, bits, sign), sign);
  const Expr next = select(is_zero, binary(And, bits_of(to), sign) + 1, select(grows, bits + 1, bits - 1));
  const Expr moves = binary(Or, binary(Less, from, to), binary(Greater, from, to));
  return select(moves, emit(ops::Bitcast{from.dtype()}, {next}), select(binary(Equal, from, from), to, from));
}

}  // namespace

void add_special_ops(Table& table) {
  for (int number = 0; number <= static_cast<int>(Kind::Betainc); ++number) {
    const ops::Special op{static_cast<Kind>(number)};
    table.add(op.name(), [op](Context& c) {
      if (op.kind == Kind::BesselI0 || op.kind == Kind::BesselI1) return growing_bessel(op.kind, c.input(0));
      return op.kind == Kind::Ndtri ? normal_quantile(c.input(0)) : apply(op.kind, c.inputs(0, op.input_count()));
    });
  }
  table.add("CumulativeLogsumexp", running_log_sum);
  table.add("NextAfter", next_after);
  table.add("Erfinv", inverse_error_function);
}

}  // namespace thaw::tf
