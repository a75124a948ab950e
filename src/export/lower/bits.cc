// Integer ops that a format lacks, from arithmetic that wraps around.

#include "export/lower/rules.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using ops::binary;

int64_t bits_of(DType dtype) { return 8 * static_cast<int64_t>(element_size(dtype)); }

/// Of the counts' dtype, in which the highest power wraps around.
Expr power_of_two(Expr counts) {
  Ints powers;
  for (const int64_t bit : iota(bits_of(counts.dtype())))
    powers.push_back(static_cast<int64_t>(std::uint64_t{1} << bit));
  return gather(cast(counts.ints(powers), counts.dtype()), counts);
}

Expr shifted(B kind, Expr x, Expr counts) {
  const DType dtype = x.dtype();
  require(dtype != DType::UInt64, "the format has no such op for {}", dtype);
  const DType wide = element_size(dtype) <= 2 || dtype == DType::Int32 ? DType::Int32 : DType::Int64;
  x = cast(x, wide);
  counts = smaller(larger(cast(counts, wide), 0), bits_of(dtype) - 1);
  if (kind == B::LeftShift) return cast(x * power_of_two(counts), dtype);
  // The highest power is negative, so the last bit may take a step of its own.
  const Expr most = smaller(counts, bits_of(wide) - 2);
  const Expr last = counts - most + 1;
  x = binary(B::FloorDiv, x, power_of_two(most));
  const bool is_done = last.constant() && std::ranges::count(to_ints(*last.constant()), 2) == 0;
  return cast(is_done || wide != dtype ? x : binary(B::FloorDiv, x, last), dtype);
}

/// a + b is their Xor plus twice their And. The lowest bits are set aside, so that the halving loses nothing.
Expr and_from_xor(Expr a, Expr b) {
  const Expr high_a = binary(B::FloorDiv, a, 2);
  const Expr high_b = binary(B::FloorDiv, b, 2);
  return high_a + high_b - binary(B::Xor, high_a, high_b) + (a - high_a * 2) * (b - high_b * 2);
}

/// Each step takes away a quotient that float32 has estimated a little too low, and gains 19 bits.
Expr long_division(Expr a, Expr b) {
  constexpr int kSteps = 4;
  Expr quotient = a.scalar(0);
  Expr rest = a;
  for (int step = 0; step < kSteps; ++step) {
    const Expr part = as_int64(as_float(rest) / as_float(b) * (1 - 0x1p-20));
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return quotient + sign_of(a) * sign_of(b) * as_int64(at_most(minus_size(rest), minus_size(b)));
}

/// By squaring and multiplying, once for each bit that an exponent may have.
Expr power(Expr base, Expr exponents) {
  int64_t highest = INT32_MAX;
  if (exponents.constant()) highest = std::ranges::max(ops::joined(to_ints(*exponents.constant()), {1}));
  Expr result = base.scalar(1);
  for (; highest > 0; highest /= 2) {
    const Expr half = binary(B::FloorDiv, exponents, 2);
    result = result * ((base - 1) * (exponents - half * 2) + 1);
    base = base * base;
    exponents = half;
  }
  return result;
}

/// Sizes fit in 32 bits, which is all that some runtimes divide.
bool fits_int32(Expr x) {
  if (x.constant())
    return std::ranges::all_of(to_ints(*x.constant()), [](int64_t n) { return n == static_cast<int32_t>(n); });
  return x.type().elements.has_value();
}

Exprs from_integer_binary(const In& in) {
  const auto* op = in.node->as<ops::Binary>();
  if (!op || !is_integer(in[0].dtype())) return {};
  const Expr& a = in[0];
  const Expr& b = in[1];
  const bool divides = is_kind(*in.node, B::Div, B::FloorDiv);
  if (op->kind == B::Div && passes::is_all(a.value(), 1))
    return {a * b * cast(both(less(-2, as_int64(b)), less(as_int64(b), 2)), b.dtype())};
  if (a.dtype() == DType::Int64 && divides && fits_int32(a) && fits_int32(b))
    return {as_int64(emit(*op, {as_int32(a), as_int32(b)}))};
  if (is_kind(*in.node, B::LeftShift, B::RightShift)) return {shifted(op->kind, a, b)};
  // int64 holds every uint32, and sums and products wrap around alike.
  if (a.dtype() == DType::UInt32) return {cast(emit(*op, {as_int64(a), as_int64(b)}), in.node->output()->dtype())};
  if (op->kind == B::Pow) return {power(a, b)};
  if (op->kind == B::Div && a.dtype() == DType::Int64) return {long_division(a, b)};
  if (a.dtype() != DType::Int32) return {};
  if (op->kind == B::And) return {and_from_xor(a, b)};
  if (op->kind == B::Or) return {and_from_xor(a, b) + binary(B::Xor, a, b)};
  return {};
}

}  // namespace

Rules bit_rules() { return {from_integer_binary}; }

}  // namespace thaw::exporting
