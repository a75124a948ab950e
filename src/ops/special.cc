#include "ops/special.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <unsupported/Eigen/SpecialFunctions>
#include <utility>

#include "core/work_meter.h"
#include "ops/integrals.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

/// TensorFlow leaves it undefined below zero.
double exponential_integral(double x) {
  constexpr double kOverflowsFrom = 720;
  if (!(x >= 0)) return std::numeric_limits<double>::quiet_NaN();
  return x > kOverflowsFrom ? std::numeric_limits<double>::infinity() : std::expint(x);
}

/// With TensorFlow's order of comparisons, which decides what a NaN does.
double log_of_sum(double sum, double term) {
  const double high = std::max(sum, term);
  if (high == -std::numeric_limits<double>::infinity()) return high;
  return high + std::log1p(std::exp(std::min(sum, term) - high));
}

/// Eigen's series take as many steps as the arguments are large.
double zeta_or_refuse(double x, double q, bool is_polygamma) {
  constexpr double kLowest = -1e6;
  require(!(q < kLowest), ErrorKind::Unsupported, "{} is too far below zero", q);
  // The sum has no terms left there, and Eigen would multiply that by infinity.
  if (std::isinf(q) && (is_polygamma ? x >= 1 && x == std::floor(x) : x > 1)) return 0;
  count_work(q < 0 ? static_cast<int64_t>(-q) : 0);
  return is_polygamma ? Eigen::numext::polygamma(x, q) : Eigen::numext::zeta(x, q);
}

double compute(Special::Kind kind, double a, double b, double c) {
  using enum Special::Kind;
  namespace eigen = Eigen::numext;
  switch (kind) {
    case Digamma: return eigen::digamma(a);
    case Ndtri: return eigen::ndtri(a);
    case Expint: return exponential_integral(a);
    case Dawsn: return dawson_integral(a);
    case FresnelCos: return fresnel_integrals(a).real();
    case FresnelSin: return fresnel_integrals(a).imag();
    case Spence: return spence_integral(a);
    case BesselI0: return eigen::bessel_i0(a);
    case BesselI1: return eigen::bessel_i1(a);
    case BesselI0e: return eigen::bessel_i0e(a);
    case BesselI1e: return eigen::bessel_i1e(a);
    case BesselK0: return eigen::bessel_k0(a);
    case BesselK1: return eigen::bessel_k1(a);
    case BesselK0e: return eigen::bessel_k0e(a);
    case BesselK1e: return eigen::bessel_k1e(a);
    case BesselJ0: return eigen::bessel_j0(a);
    case BesselJ1: return eigen::bessel_j1(a);
    case BesselY0: return eigen::bessel_y0(a);
    case BesselY1: return eigen::bessel_y1(a);
    case Igamma: return eigen::igamma(a, b);
    case Igammac: return eigen::igammac(a, b);
    case IgammaGradA: return eigen::igamma_der_a(a, b);
    case Polygamma: return zeta_or_refuse(a, b, true);
    case Zeta: return zeta_or_refuse(a, b, false);
    case Betainc: break;
  }
  return eigen::betainc(a, b, c);
}

}  // namespace

std::string_view Special::name() const {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"Digamma",     "Ndtri",     "Expint",    "Dawsn",     "FresnelCos", "FresnelSin", "Spence",
       "BesselI0",    "BesselI1",  "BesselI0e", "BesselI1e", "BesselK0",   "BesselK1",   "BesselK0e",
       "BesselK1e",   "BesselJ0",  "BesselJ1",  "BesselY0",  "BesselY1",   "Igamma",     "Igammac",
       "IgammaGradA", "Polygamma", "Zeta",      "Betainc"});
  return kNames.at(static_cast<size_t>(kind));
}

OutputTypes Special::infer(const Operands& in) const {
  for (size_t i = 0; i < input_count(); ++i) {
    require(in[i].dtype == DType::Float64 && compatible(in[0].partial_shape(), in[i].partial_shape()),
            "expected float64 of one shape, but got {} and {}", in[0], in[i]);
  }
  return {in[0].without_content()};
}

void Special::evaluate(Inputs in, Outputs out) const {
  constexpr int64_t kWorkOfEach = 100;
  const auto input = [&](size_t index) { return in[std::min(index, input_count() - 1)].data<double>(); };
  const std::array arguments{input(0), input(1), input(2)};
  WorkMeter meter;
  for (int64_t i = 0; i < out[0].size(); ++i) {
    meter.count(kWorkOfEach);
    out[0].data<double>()[i] = compute(kind, arguments[0][i], arguments[1][i], arguments[2][i]);
  }
}

OutputTypes CumulativeLogSumExp::infer(const Operands& in) {
  require(in[0].dtype == DType::Float64, "expected float64, but got {}", in[0]);
  return {in[0].without_content()};
}

void CumulativeLogSumExp::evaluate(Inputs in, Outputs out) const {
  const AroundAxis around(in[0].shape(), to_int(in[1]));
  for (int64_t line = 0; line < around.outer * around.inner; ++line) {
    const int64_t first = line / around.inner * around.size * around.inner + line % around.inner;
    double sum = -std::numeric_limits<double>::infinity();
    for (int64_t step = 0; step < around.size; ++step) {
      const int64_t at = first + (reverse ? around.size - 1 - step : step) * around.inner;
      const double before = std::exchange(sum, log_of_sum(sum, in[0].data<double>()[at]));
      out[0].data<double>()[at] = exclusive ? before : sum;
    }
  }
}

}  // namespace thaw::ops
