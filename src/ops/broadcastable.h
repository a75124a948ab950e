#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// (a, b): a bool scalar, whether their shapes broadcast. It is constant as soon as the types decide it.
struct Broadcastable {
  static constexpr std::string_view kName = "Broadcastable";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
