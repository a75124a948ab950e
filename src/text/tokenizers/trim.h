#pragma once

#include "graph/op.h"

namespace thaw::tokenizers {

/// (budget, the row splits of n segments) -> (for each segment a bool for each value, then for each the int64 splits of
/// the values that are true). In each row the segments take turns to keep their next value, until the budget is spent.
struct RoundRobin {
  static constexpr std::string_view kName = "RoundRobin";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::tokenizers
