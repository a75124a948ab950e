#pragma once

#include "graph/op.h"

namespace thaw::unicode {

/// Unicode's full case mappings, in no particular language. Broken UTF-8 becomes U+FFFD, and a string ends at its first
/// NUL, as in TensorFlow.
struct ChangeCase {
  static constexpr std::string_view kName = "ChangeCase";
  bool to_upper = false;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ChangeCase&) const = default;
};

}  // namespace thaw::unicode
