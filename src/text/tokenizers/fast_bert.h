#pragma once

#include "text/tokenizers/tokens.h"

// The parts of tensorflow-text's FastBertTokenizer. Each takes its model last, as uint8.
namespace thaw::tokenizers {

/// (strings, model) -> (strings, int64 offsets, their row splits): replaces characters as the model says. A row has the
/// offset in the input of each byte of the result, and of its end.
struct BertNormalize {
  static constexpr std::string_view kName = "BertNormalize";
  /// Otherwise the rows are empty.
  bool gives_offsets = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const BertNormalize&) const = default;
};

/// (strings, model) -> (Tokens..., int64 ids): WordPiece in linear time, after Song and others, "Fast WordPiece
/// Tokenization" (2021). The model says whether the strings are words, or are to be split at spaces and punctuation.
struct FastWordPiece {
  static constexpr std::string_view kName = "FastWordPiece";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (int32 ids, row splits, model) -> a string for each row, with spaces between its words.
struct JoinWordPieces {
  static constexpr std::string_view kName = "JoinWordPieces";

  static OutputTypes infer(const Operands& in) { return {ops::row_strings_type(in[1])}; }
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::tokenizers
