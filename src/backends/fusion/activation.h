#pragma once

#include <limits>

#include "backends/fusion/formula.h"

namespace thaw::fusion {

/// A clamp, such as ReLU or ReLU6, that a kernel applies in registers. NaN passes through it.
struct Bounds {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float low = -kInfinity;
  float high = kInfinity;

  bool has_low() const { return low != -kInfinity; }
  bool has_high() const { return high != kInfinity; }
  bool operator==(const Bounds&) const = default;
};

/// What follows a sum of products and its bias: a clamp, then a formula of one input, which may have no steps.
struct Activation {
  Bounds bounds;
  Formula formula;

  bool is_identity() const { return *this == Activation(); }
  bool operator==(const Activation&) const = default;
};

}  // namespace thaw::fusion
