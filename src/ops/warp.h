#pragma once

#include "ops/resize.h"

namespace thaw::ops {

/// (images[batch, height, width, channels], transforms[batch or 1, 8], size[2], fill value), in float32. A transform
/// (a0, a1, a2, b0, b1, b2, c0, c1) makes the output's pixel (x, y) read the input at
/// (a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1).
struct Warp {
  /// What lies outside the image.
  enum class Border : std::uint8_t { Constant, Reflect, Wrap, Nearest };
  static constexpr std::string_view kName = "Warp";
  Resize::Method method;
  Border border;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Warp&) const = default;
};

}  // namespace thaw::ops
