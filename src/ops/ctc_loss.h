#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// (logits[time, batch, classes], the labels' splits by example, the labels, lengths[batch]) -> (the negated log
/// probability of each example's labels, its derivative by the logits)
struct CtcLoss {
  static constexpr std::string_view kName = "CtcLoss";
  /// Otherwise the blank is the last class.
  bool blank_is_first = false;
  /// Equal neighbours among the labels count as one.
  bool collapses_labels = false;
  /// Equal neighbours along a path count as one.
  bool merges_repeats = true;
  /// An example with more labels than steps has a loss of 0, and is not refused.
  bool skips_long_labels = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CtcLoss&) const = default;
};

}  // namespace thaw::ops
