#pragma once

#include <unordered_set>

#include "text/tokenizers/tokens.h"

namespace thaw::tokenizers {

/// The pieces that words are split into.
class Vocabulary {
 public:
  /// From a lookup table's string keys and int64 values. A key whose value is -1 does not count.
  Vocabulary(const Tensor& keys, const Tensor& ids, std::string suffix_mark);

  /// What a piece inside a word begins with, as a key.
  const std::string& suffix_mark() const { return suffix_mark_; }
  /// In bytes.
  size_t longest() const { return longest_; }
  bool contains(std::string_view piece, bool is_suffix) const { return (is_suffix ? suffixes_ : all_).contains(piece); }

 private:
  Tensor keys_;
  std::string suffix_mark_;
  size_t longest_ = 0;
  std::unordered_set<std::string_view> all_;
  std::unordered_set<std::string_view> suffixes_;
};

/// words -> Tokens: from the left, always the longest piece of the vocabulary.
struct WordPiece {
  static constexpr std::string_view kName = "WordPiece";
  std::shared_ptr<const Vocabulary> vocabulary;
  /// In bytes. A longer word is unknown.
  int64_t longest_word = 100;
  /// In characters. Unlimited unless positive.
  int64_t longest_piece = 0;
  /// What stands for an unknown word or character. Absent, that stands for itself.
  std::optional<std::string> unknown;
  /// Otherwise one unknown character makes its whole word unknown.
  bool splits_unknown_characters = false;

  static OutputTypes infer(const Operands& in) { return Tokens::types(in[0]); }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const WordPiece&) const = default;
};

}  // namespace thaw::tokenizers
