#include "ops/integrals.h"

#include <cmath>
#include <numbers>

// Each count of terms is what float64 needs at the worst end of its range.
namespace thaw::ops {
namespace {

using std::numbers::pi;

/// For z up to 1/2.
double dilogarithm(double z) {
  constexpr int kTerms = 50;
  double sum = 0;
  for (int k = kTerms; k > 0; --k) sum = z * (sum + 1.0 / (k * k));
  return sum;
}

}  // namespace

double dawson_integral(double x) {
  constexpr double kAsymptoticFrom = 6.5;
  constexpr int kSeriesTerms = 120;
  constexpr int kAsymptoticTerms = 30;
  const double square = x * x;
  double sum = 0;
  double term = 1;
  if (std::abs(x) < kAsymptoticFrom) {
    for (int k = 0; k < kSeriesTerms; ++k) {
      sum += term / (2 * k + 1);
      term *= square / (k + 1);
    }
    return x * sum * std::exp(-square);
  }
  for (int k = 0; k < kAsymptoticTerms; ++k) {
    sum += term;
    term *= (k + 0.5) / square;
  }
  return 0.5 * sum / x;
}

std::complex<double> fresnel_integrals(double x) {
  constexpr double kFractionFrom = 2;
  constexpr double kLimitFrom = 36974;  // TensorFlow stops following the oscillation here.
  constexpr int kSeriesTerms = 45;
  constexpr int kFractionDepth = 80;
  constexpr std::complex kLimit(0.5, 0.5);
  if (x < 0) return -fresnel_integrals(-x);
  if (x > kLimitFrom) return kLimit;
  const std::complex phase(0.0, pi / 2 * x * x);
  if (x < kFractionFrom) {
    std::complex<double> sum = 0;
    std::complex<double> term = x;
    for (int k = 0; k < kSeriesTerms; ++k) {
      sum += term / (2.0 * k + 1);
      term *= phase / (k + 1.0);
    }
    return sum;
  }
  // It is the limit times erf(z), and erfc has a continued fraction.
  const std::complex z = std::conj(kLimit) * x / std::numbers::inv_sqrtpi;
  std::complex fraction = z;
  for (int k = kFractionDepth; k > 0; --k) fraction = z + 0.5 * k / fraction;
  return kLimit * (1.0 - std::exp(phase) * std::numbers::inv_sqrtpi / fraction);
}

double spence_integral(double x) {
  constexpr double kAtZero = pi * pi / 6;
  if (x == 0) return kAtZero;
  const auto up_to_one = [](double y) {
    return y >= 0.5 ? dilogarithm(1 - y) : kAtZero - std::log(y) * std::log1p(-y) - dilogarithm(y);
  };
  return x > 1 ? -up_to_one(1 / x) - 0.5 * std::log(x) * std::log(x) : up_to_one(x);
}

}  // namespace thaw::ops
