#pragma once

#include <limits>

namespace thaw::cpu {

/// A clamp, such as ReLU or ReLU6, that a kernel applies in registers. NaN passes through it.
struct Bounds {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float low = -kInfinity;
  float high = kInfinity;

  bool has_low() const { return low != -kInfinity; }
  bool has_high() const { return high != kInfinity; }
  bool operator==(const Bounds&) const = default;
};

}  // namespace thaw::cpu
