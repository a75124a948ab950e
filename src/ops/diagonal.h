#pragma once

// Ops on the diagonals of the matrices in the last two axes.

#include "graph/op.h"

namespace thaw::ops {

/// The diagonals from `upper` down to `lower`, where 0 is the main one and 1 lies above it. Packed, they are
/// [..., count, longest], or [..., length] where there is one.
struct Band {
  int64_t lower = 0;
  int64_t upper = 0;
  /// Whether the shorter diagonals above, and those below, the main one are padded in front, not behind.
  bool pad_front_above = false;
  bool pad_front_below = false;

  bool operator==(const Band&) const = default;
};

/// (matrices, padding) -> the packed band.
struct GetDiagonals {
  static constexpr std::string_view kName = "GetDiagonals";
  static constexpr bool kTakesHalves = true;
  Band band;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const GetDiagonals&) const = default;
};

/// (matrices, the packed band) -> the matrices with that band.
struct SetDiagonals {
  static constexpr std::string_view kName = "SetDiagonals";
  static constexpr bool kTakesHalves = true;
  Band band;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SetDiagonals&) const = default;
};

}  // namespace thaw::ops
