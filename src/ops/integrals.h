#pragma once

#include <complex>

// The special functions that neither Eigen nor the standard library has.
namespace thaw::ops {

/// exp(-x^2) times the integral of exp(t^2) from 0 to x.
double dawson_integral(double x);
/// The integral of exp(i pi t^2 / 2) from 0 to x.
std::complex<double> fresnel_integrals(double x);
/// The integral of log(t) / (1 - t) from 1 to x, which is the dilogarithm of 1 - x.
double spence_integral(double x);

}  // namespace thaw::ops
