#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// A special function of one to three float64 tensors of one shape.
struct Special {
  // clang-format off
  enum class Kind : std::uint8_t {
    Digamma, Ndtri, Expint, Dawsn, FresnelCos, FresnelSin, Spence,
    BesselI0, BesselI1, BesselI0e, BesselI1e, BesselK0, BesselK1, BesselK0e, BesselK1e,
    BesselJ0, BesselJ1, BesselY0, BesselY1,
    Igamma, Igammac, IgammaGradA, Polygamma, Zeta,  // Of two.
    Betainc,  // Of three.
  };
  // clang-format on
  static constexpr std::string_view kName = "Special";
  Kind kind;

  /// TensorFlow's.
  std::string_view name() const;
  size_t input_count() const { return kind == Kind::Betainc ? 3 : kind >= Kind::Igamma ? 2 : 1; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Special&) const = default;
};

/// (float64 x, axis): the logarithms of the running sums of exp(x).
struct CumulativeLogSumExp {
  static constexpr std::string_view kName = "CumulativeLogSumExp";
  bool exclusive = false;
  bool reverse = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CumulativeLogSumExp&) const = default;
};

}  // namespace thaw::ops
