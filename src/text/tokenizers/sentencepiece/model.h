#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "text/tokenizers/sentencepiece/normalizer.h"

namespace thaw::tokenizers {

/// A SentencePiece model. The library of that name is no help here: distributions build it with a protobuf of its own,
/// whose symbols clash with those of any other in the process.
class SentencePieceModel {
 public:
  // Both have the file's numbers.
  enum class Algorithm : std::uint8_t { Unigram = 1, Bpe, Word, Character };
  enum class Role : std::uint8_t { Normal = 1, Unknown, Control, Symbol, Unused, Byte };
  struct Piece {
    std::string text;
    float score;
    Role role;
  };

  explicit SentencePieceModel(const std::string& serialized);
  SentencePieceModel(const SentencePieceModel&) = delete;
  SentencePieceModel& operator=(const SentencePieceModel&) = delete;

  /// Refuses an id that it lacks.
  const Piece& piece(std::int32_t id) const;
  /// Of a piece that text can be split into, or -1.
  std::int32_t find(std::string_view text) const;
  /// Of any piece, or else of the unknown one.
  std::int32_t id_of(std::string_view text) const;
  /// The text that these pieces stand for.
  std::string decode(std::span<const std::string_view> texts) const;

  Algorithm algorithm = Algorithm::Unigram;
  std::vector<Piece> pieces;
  std::int32_t unknown_id = -1;
  /// Negative where it has none.
  std::int32_t bos_id = -1;
  std::int32_t eos_id = -1;
  /// The id of each byte, where unknown text is spelled in bytes. Otherwise empty.
  std::vector<std::int32_t> byte_ids;
  /// Among the normal pieces. The highest is at least the smallest positive float.
  float lowest_score;
  float highest_score;
  Normalizer normalizer;
  /// The user's own, which are never normalized or split.
  PieceTrie symbols;
  /// The normal pieces and the symbols, for a unigram model.
  PieceTrie trie;

 private:
  void index_pieces();
  void index_bytes();

  using Ids = std::unordered_map<std::string_view, std::int32_t>;
  Ids ids_;
  Ids reserved_ids_;
  std::string unknown_text_;
  std::optional<Normalizer> denormalizer_;
};

}  // namespace thaw::tokenizers
