#pragma once

// Rows of different lengths lie one after the other. Their `splits` are the offsets at which they start, and the end.

#include "graph/op.h"

namespace thaw::ops {

/// (starts, limits, steps), each a scalar or a vector -> (int64 splits, the range of each row)
struct RaggedRange {
  static constexpr std::string_view kName = "RaggedRange";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (splits, the number of values) -> the int64 row of each value. Refuses splits that do not part that many.
struct RowIds {
  static constexpr std::string_view kName = "RowIds";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (splits...) of some columns with as many rows each -> (splits, for each column the positions of its values). Each
/// row gets every combination of a value from each column, with the last column changing fastest.
struct CrossRows {
  static constexpr std::string_view kName = "CrossRows";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (splits..., values) -> a string that holds it all, or one for each row. It stands for TensorFlow's variant, in which
/// a loop carries a ragged tensor.
struct PackRagged {
  static constexpr std::string_view kName = "PackRagged";
  static constexpr bool kTakesHalves = true;
  bool by_rows = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const PackRagged&) const = default;
};

/// (such strings) -> (int64 splits..., values) of the tensors, stacked along the strings' axes.
struct UnpackRagged {
  static constexpr std::string_view kName = "UnpackRagged";
  DType dtype;
  int64_t ragged_rank = 0;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const UnpackRagged&) const = default;
};

/// Refuses splits that do not rise from 0 to `count`.
void check_splits(const Ints& splits, int64_t count);
/// The splits in a tensor, checked likewise.
Ints row_splits(const Tensor& splits, int64_t count);

}  // namespace thaw::ops
