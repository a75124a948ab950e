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

/// Numbers as printf writes them, and bools as words.
struct AsString {
  static constexpr std::string_view kName = "AsString";
  int64_t width = -1;
  int64_t precision = -1;
  /// 'f', 'e' or 'g', for floats.
  char notation = 'f';
  bool pads_with_zeros = false;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const AsString&) const = default;
};

}  // namespace thaw::ops
