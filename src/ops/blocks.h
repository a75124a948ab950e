#pragma once

#include "ops/movement.h"

// Ops that move blocks of pixels between the spatial axes and the batch or the channels.
namespace thaw::ops {

/// (x, block[n], paddings[n, 2])
struct SpaceToBatch : MovesFirstInput {
  static constexpr std::string_view kName = "SpaceToBatch";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, block[n], crops[n, 2])
struct BatchToSpace : MovesFirstInput {
  static constexpr std::string_view kName = "BatchToSpace";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// [n, h * block, w * block, c] -> [n, h, w, block * block * c]
struct SpaceToDepth {
  static constexpr std::string_view kName = "SpaceToDepth";
  int64_t block = 2;

  static bool moves(size_t /*input*/) { return true; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SpaceToDepth&) const = default;
};

/// The inverse of SpaceToDepth.
struct DepthToSpace {
  static constexpr std::string_view kName = "DepthToSpace";
  int64_t block = 2;

  static bool moves(size_t /*input*/) { return true; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const DepthToSpace&) const = default;
};

}  // namespace thaw::ops
