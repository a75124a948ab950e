#pragma once

#include <string>

#include "graph/op.h"

// Strings as bytes. What needs Unicode's tables is in src/text.
namespace thaw::ops {

/// The int32, int64, uint64, float or double that is spelled, between any white space. Anything else is refused.
template <class T>
T parse_number(std::string_view spelled);

/// Changes each string by itself. Only ASCII letters have a case.
struct EditStrings {
  enum class Kind : std::uint8_t { Lower, Upper, Strip };
  static constexpr std::string_view kName = "EditStrings";
  Kind kind;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const EditStrings&) const = default;
};

/// A number for each string.
struct MeasureStrings {
  enum class Kind : std::uint8_t {
    Length,       ///< int64, in bytes.
    Characters,   ///< int64: the bytes that continue no character of UTF-8.
    Fingerprint,  ///< uint64, by FarmHash.
    Integer,      ///< int64, as it is spelled. Anything else is refused.
    Unsigned,     ///< uint64, likewise.
    Real,         ///< float64, likewise.
    Single,       ///< float32, which by way of float64 would be rounded twice.
  };
  static constexpr std::string_view kName = "MeasureStrings";
  Kind kind;

  /// The one that reads numbers for this dtype. It may give a wider one.
  static MeasureStrings parsing(DType dtype);

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const MeasureStrings&) const = default;
};

/// (strings[n], separator) -> the pieces as a sparse tensor of [n, most pieces]: (indices, values, shape)
struct SplitStrings {
  static constexpr std::string_view kName = "SplitStrings";
  /// Whether any one byte of the separator splits. An empty one then gives single bytes; otherwise it means white
  /// space.
  bool at_any_byte = false;
  bool keeps_empty = true;
  /// Unlimited where negative.
  int64_t most_splits = -1;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SplitStrings&) const = default;
};

/// (words, the offsets at which their rows start and end) -> (each row's n-grams, their offsets)
struct NGrams {
  static constexpr std::string_view kName = "NGrams";
  Ints widths;
  std::string separator;
  std::string left_pad;
  std::string right_pad;
  /// At most the width less one, which a negative number also means.
  int64_t pad_count = 0;
  /// A row that is too short for any n-gram gives all its words as one.
  bool keeps_short_rows = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const NGrams&) const = default;
};

}  // namespace thaw::ops
