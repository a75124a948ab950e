#pragma once

#include "graph/op.h"
#include "text/unicode/utf8.h"

// Between strings and code points.
namespace thaw::unicode {

/// Utf16 and Utf32 are big-endian, unless a byte-order mark says otherwise.
enum class Encoding : std::uint8_t { Utf8, Utf16Be, Utf32Be, Utf16Le, Utf32Le, Utf16, Utf32, Latin1, Ascii };

/// Case and punctuation do not count. Refuses an encoding that is not among the above.
Encoding encoding_named(std::string_view name);

/// What becomes of a character that is not valid.
struct ErrorPolicy {
  enum class Action : std::uint8_t { Refuse, Replace, Drop };
  Action action = Action::Replace;
  CodePoint replacement = kReplacement;
  /// Whether U+0000 to U+001F are replaced or dropped too.
  bool includes_controls = false;

  bool operator==(const ErrorPolicy&) const = default;
};

/// strings -> (int64 row splits, int32 code points, the int64 offset of each in its string)
struct Decode {
  static constexpr std::string_view kName = "DecodeUnicode";
  Encoding encoding = Encoding::Utf8;
  ErrorPolicy errors;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Decode&) const = default;
};

/// (int32 code points, row splits) -> a string for each row, in Utf8, Utf16Be or Utf32Be. Noncharacters are not valid.
struct Encode {
  static constexpr std::string_view kName = "EncodeUnicode";
  Encoding encoding = Encoding::Utf8;
  ErrorPolicy errors;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Encode&) const = default;
};

/// Each string in another encoding, which is one of those that Encode writes.
struct Transcode {
  static constexpr std::string_view kName = "Transcode";
  Encoding from = Encoding::Utf8;
  Encoding to = Encoding::Utf8;
  ErrorPolicy errors;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Transcode&) const = default;
};

/// ICU's int32 number for the script of each int32 code point.
struct Script {
  static constexpr std::string_view kName = "UnicodeScript";

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::Int32)}; }
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::unicode
