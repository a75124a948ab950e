#pragma once

#include <string>

#include "graph/op.h"

// Tensors as text.
namespace thaw::ops {

/// Each element as printf writes it, and bools as words.
struct AsString {
  static constexpr std::string_view kName = "AsString";
  int64_t width = -1;
  int64_t precision = -1;
  /// 'f', 'e' or 'g', for floats.
  char notation = 'f';
  /// One of printf's flags, or none.
  char flag = '\0';

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const AsString&) const = default;
};

/// A tensor as one string, as tf.print shows it.
struct Summarize {
  static constexpr std::string_view kName = "Summarize";
  /// How many entries to show at each end of each axis. All where negative.
  int64_t edge = 3;

  static OutputTypes infer(const Operands& /*in*/) { return {{DType::String, Dims{}}}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Summarize&) const = default;
};

}  // namespace thaw::ops
