#pragma once

// Decompositions of the float matrices in the last two axes. The signs of the vectors are not specified.

#include "graph/op.h"

namespace thaw::ops {

/// -> (singular values, the largest first; u; v), or the values alone.
struct Svd {
  static constexpr std::string_view kName = "Svd";
  bool with_vectors = true;
  /// u and v are square.
  bool full = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Svd&) const = default;
};

/// -> (q, r)
struct Qr {
  static constexpr std::string_view kName = "Qr";
  /// q is square.
  bool full = false;

  OutputTypes infer(const Operands& in) const;
  static void evaluate(Inputs in, Outputs out);
  bool operator==(const Qr&) const = default;
};

/// Of a symmetric matrix, read from its lower half -> (eigenvalues, the smallest first; eigenvectors as columns), or
/// the values alone.
struct SymmetricEigen {
  static constexpr std::string_view kName = "SymmetricEigen";
  bool with_vectors = true;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SymmetricEigen&) const = default;
};

/// With partial pivoting -> (l below the diagonal and u from it on; the int64 row that each row came from; the sign of
/// that permutation)
struct Lu {
  static constexpr std::string_view kName = "Lu";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
