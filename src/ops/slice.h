#pragma once

#include "ops/movement.h"

namespace thaw::ops {

/// (x, starts, sizes). A size of -1 takes the rest; a block that leaves the tensor is refused.
struct Slice : MovesFirstInput {
  static constexpr std::string_view kName = "Slice";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, begin, end, strides): Python's indexing. Bit i of each mask speaks of entry i of the three vectors.
struct StridedSlice {
  static constexpr std::string_view kName = "StridedSlice";
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  int64_t ellipsis_mask = 0;
  int64_t new_axis_mask = 0;
  int64_t shrink_mask = 0;

  /// What is taken from one axis of the input.
  struct Range {
    Dim start;
    Dim step = 1;
    Dim count;
  };
  struct Resolved {
    std::vector<Range> ranges;
    /// The counts, less the shrunk axes and with the new ones.
    Dims dims;
  };
  /// Reads the masks, for shape rule, kernels and exporters alike.
  Resolved resolve(const Dims& input, const Dims& begin, const Dims& end, const Dims& strides) const;

  static bool moves(size_t input) { return input == 0; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const StridedSlice&) const = default;
};

}  // namespace thaw::ops
