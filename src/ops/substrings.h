#pragma once

#include <string>

#include "graph/op.h"

// Cutting strings, and putting them together.
namespace thaw::ops {

/// Whether a byte of UTF-8 belongs to the character before it.
constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// (strings, positions, lengths), which broadcast. A negative position counts from the end.
struct Substring {
  static constexpr std::string_view kName = "Substring";
  /// Otherwise it counts bytes.
  bool counts_characters = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Substring&) const = default;
};

/// (strings, length): cuts each string to that many bytes, or pads it with zeros.
struct ResizeStrings {
  static constexpr std::string_view kName = "ResizeStrings";

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  static void evaluate(Inputs in, Outputs out);
};

/// (strings, axes): joins along the first of the axes, then along the second, and so on.
struct JoinAxes {
  static constexpr std::string_view kName = "JoinAxes";
  std::string separator;
  bool keep_dims = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const JoinAxes&) const = default;
};

/// (strings[ids' shape..., rest...], ids, count) -> [count, rest...]: joins the strings that have one id. Empty strings
/// at the start of a segment get no separator.
struct JoinSegments {
  static constexpr std::string_view kName = "JoinSegments";
  std::string separator;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const JoinSegments&) const = default;
};

}  // namespace thaw::ops
