#pragma once

#include "export/lower/rules.h"
#include "ops/spectral.h"

namespace thaw::exporting {

/// Two real tensors of one shape.
struct Complex {
  Expr real;
  Expr imag;

  Complex conjugate() const { return {real, unary(U::Neg, imag)}; }

  /// The product that `multiply` gives for real tensors, such as that of matrices.
  template <class Multiply>
  Complex times(const Complex& other, const Multiply& multiply) const {
    return {multiply(real, other.real) - multiply(imag, other.imag),
            multiply(real, other.imag) + multiply(imag, other.real)};
  }

  Complex operator*(const Complex& other) const { return times(other, std::multiplies()); }
};

/// The signal and the result each have one part if they are real, and else two.
Exprs fourier_transform(const ops::Fft& op, const Exprs& signal, std::optional<Expr> lengths);

}  // namespace thaw::exporting
