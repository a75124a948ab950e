#pragma once

#include "ops/regex.h"
#include "text/tokenizers/tokens.h"

// The tokenizers that need no vocabulary.
namespace thaw::tokenizers {

/// (strings, delimiter, kept) -> Tokens: what lies between the matches of the delimiter's first group, and those
/// matches that the second pattern matches too. As in tensorflow-text, a string ends at its first NUL.
struct SplitAtMatches {
  static constexpr std::string_view kName = "SplitAtMatches";
  ops::Compiled<ops::Regex> delimiter;
  ops::Compiled<ops::Regex> kept;

  static OutputTypes infer(const Operands& in) { return Tokens::types(in[0]); }
  void evaluate(Inputs in, Outputs out) const;
};

/// (strings, a string with a bit for each code point that is a space) -> Tokens
struct SplitAtSpaces {
  static constexpr std::string_view kName = "SplitAtSpaces";

  static OutputTypes infer(const Operands& in) { return Tokens::types(in[0]); }
  static void evaluate(Inputs in, Outputs out);
};

/// (int32 code points, row splits) -> (the tokens' code points, their splits into tokens, each token's start and end in
/// its row, the tokens' splits into rows). All but the first are int64.
struct SplitCodePoints {
  static constexpr std::string_view kName = "SplitCodePoints";
  /// Whether a token ends where the script changes. Otherwise it ends at white space.
  bool by_script = false;
  bool keeps_spaces = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SplitCodePoints&) const = default;
};

}  // namespace thaw::tokenizers
