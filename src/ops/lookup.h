#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// (x, keys[n] in ascending order): for each integer or string of x, its int64 position among the keys, or n if it is
/// not one of them.
struct FindKey {
  static constexpr std::string_view kName = "FindKey";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// The positions of the integer or string keys, in ascending order of the keys.
Ints ascending_order(const Tensor& keys);

}  // namespace thaw::ops
