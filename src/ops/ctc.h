#pragma once

// Decoders for connectionist temporal classification. They take (logits of [time, batch, classes], lengths of [batch]),
// and give the labels of each path as a sparse tensor of [batch, longest].

#include "graph/op.h"

namespace thaw::ops {

/// -> (indices, values, shape, the negated sum of the largest logits as [batch, 1])
struct CtcGreedyDecode {
  static constexpr std::string_view kName = "CtcGreedyDecode";
  bool merge_repeated = false;
  /// It may count from the end.
  int64_t blank = -1;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CtcGreedyDecode&) const = default;
};

/// -> (indices..., values..., shapes..., log probabilities as [batch, paths]). The last class is the blank.
struct CtcBeamSearch {
  static constexpr std::string_view kName = "CtcBeamSearch";
  int64_t width = 1;
  int64_t paths = 1;
  bool merge_repeated = true;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CtcBeamSearch&) const = default;
};

/// The logarithm of the sum of two probabilities, from theirs.
double log_sum(double a, double b);

}  // namespace thaw::ops
