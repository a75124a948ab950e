#pragma once

#include "graph/op.h"

namespace thaw::unicode {

enum class Form : std::uint8_t { Nfd, Nfkd, Nfc, Nfkc, NfkcCaseFold };

/// Brings each string into a normal form. As in tensorflow-text, the forms that compose keep broken UTF-8, and the
/// others replace it with U+FFFD.
struct Normalize {
  static constexpr std::string_view kName = "NormalizeUnicode";
  Form form;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Normalize&) const = default;
};

}  // namespace thaw::unicode
