#include "text/tokenizers/wordpiece.h"

#include "text/unicode/utf8.h"

namespace thaw::tokenizers {
namespace {

class WordSplitter {
 public:
  WordSplitter(const WordPiece& op, Tokens& tokens) : op_(op), vocabulary_(*op.vocabulary), tokens_(tokens) {}

  void split(std::string_view word) {
    if (std::ssize(word) > op_.longest_word) {
      // Here alone, tensorflow-text ends the token where its own text ends.
      return tokens_.add({}, or_unknown(word), 0, or_unknown(word).size());
    }
    bounds_.assign(1, 0);
    while (bounds_.back() < word.size())
      ops::append(bounds_, bounds_.back() + unicode::character_at(word, bounds_.back()).size);

    pieces_.clear();
    for (size_t first = 0; first + 1 < bounds_.size();) {
      const size_t count = longest_match(word, first);
      if (count == 0 && !op_.splits_unknown_characters) return tokens_.add({}, or_unknown(word), 0, word.size());
      const size_t start = bounds_[first];
      first += std::max<size_t>(count, 1);
      ops::append(pieces_, {start, bounds_[first], count > 0});
    }
    for (const auto& [start, end, is_known] : pieces_) {
      const std::string_view text = word.substr(start, end - start);
      tokens_.add(start > 0 ? vocabulary_.suffix_mark() : std::string_view(), is_known ? text : or_unknown(text), start,
                  end);
    }
  }

 private:
  struct Piece {
    size_t start;
    size_t end;
    bool is_known;
  };

  std::string_view or_unknown(std::string_view text) const { return op_.unknown ? *op_.unknown : text; }

  /// The characters in the longest piece from character `first` on, or 0.
  size_t longest_match(std::string_view word, size_t first) {
    size_t count = std::min(bounds_.size() - 1 - first, vocabulary_.longest());
    if (op_.longest_piece > 0) count = std::min<size_t>(count, op_.longest_piece);
    for (; count > 0; --count) {
      const std::string_view piece = word.substr(bounds_[first], bounds_[first + count] - bounds_[first]);
      meter_.count(1 + std::ssize(piece) / 8);
      if (piece.size() <= vocabulary_.longest() && vocabulary_.contains(piece, first > 0)) break;
    }
    return count;
  }

  const WordPiece& op_;
  const Vocabulary& vocabulary_;
  Tokens& tokens_;
  WorkMeter meter_;
  /// Where the word's characters start and end.
  std::vector<size_t> bounds_;
  std::vector<Piece> pieces_;
};

}  // namespace

Vocabulary::Vocabulary(const Tensor& keys, const Tensor& ids, std::string suffix_mark)
    : keys_(retained(keys)), suffix_mark_(std::move(suffix_mark)) {
  require(keys.dtype() == DType::String && ids.dtype() == DType::Int64 && keys.size() == ids.size(),
          "the vocabulary must give an int64 for each string, not {} for {}", ids, keys);
  all_.reserve(keys.size());
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (ids.data<int64_t>()[i] == -1) continue;
    const std::string_view key = keys_.data<std::string>()[i];
    longest_ = std::max(longest_, key.size());
    all_.insert(key);
    if (key.starts_with(suffix_mark_)) suffixes_.insert(key.substr(suffix_mark_.size()));
  }
}

void WordPiece::evaluate(Inputs in, Outputs out) const {
  Tokens tokens(in[0]);
  WordSplitter splitter(*this, tokens);
  for (const std::string& word : in[0].values<std::string>()) {
    splitter.split(word);
    tokens.end_row();
  }
  tokens.move_to(out);
}

}  // namespace thaw::tokenizers
