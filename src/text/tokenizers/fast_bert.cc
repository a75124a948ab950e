#include "text/tokenizers/fast_bert.h"

#include "text/tokenizers/double_array.h"
#include "text/tokenizers/flat_model.h"
#include "text/unicode/properties.h"

namespace thaw::tokenizers {
namespace {

using std::uint32_t;
using unicode::Character;
using unicode::character_at;
using unicode::CodePoint;

class Replacer {
 public:
  explicit Replacer(const schema::BertNormalizer& model)
      : trie_(span_of(model.trie())), value_of_nul_(model.value_of_nul()), pool_(view_of(model.replacements())) {}

  /// Absent where the character stays.
  std::optional<std::string_view> replacement(std::string_view character) const {
    // A value has this bit, a place in the pool, and six bits of length.
    constexpr uint32_t kIsReplaced = 1U << 30;
    DoubleArray::Node node = DoubleArray::kRoot;
    const uint32_t value = character[0] == '\0'             ? value_of_nul_
                           : trie_.advance(node, character) ? trie_.value(node).value_or(0)
                                                            : 0;
    if ((value & kIsReplaced) == 0) return std::nullopt;
    const size_t start = (value & (kIsReplaced - 1)) >> 6;
    require_sound_model(start <= pool_.size());
    return pool_.substr(start, value & 63);
  }

 private:
  DoubleArray trie_;
  uint32_t value_of_nul_;
  std::string_view pool_;
};

/// To BERT, these are punctuation, ASCII's symbols and Chinese characters.
bool is_word_by_itself(CodePoint c) {
  using unicode::is_within;
  if (c < 0x80) return is_within(c, {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}});
  return is_within(c, {{0x3400, 0x4DBF},
                       {0x4E00, 0x9FFF},
                       {0xF900, 0xFAFF},
                       {0x20000, 0x2A6DF},
                       {0x2A700, 0x2CEAF},
                       {0x2F800, 0x2FA1F}}) ||
         unicode::is_punctuation(c);
}

bool ends_word(CodePoint c) { return unicode::is_white_space(c) || is_word_by_itself(c); }

/// Walks down the trie. Where it cannot go on, the node tells which pieces are complete, and which node stands for the
/// bytes that are left over.
class PieceWalker {
 public:
  PieceWalker(const schema::WordPieceEncoder& model, Tokens& tokens, Ints& ids)
      : model_(model),
        trie_(span_of(model.trie())),
        suffix_mark_(view_of(model.suffix_mark())),
        longest_word_(model.longest_word()),
        tokens_(tokens),
        ids_(ids) {}

  void split_word(std::string_view word) {
    start_word(word, 0);
    const auto take_byte = [&](const char& byte) { return take({&byte, 1}); };
    const bool fits = std::ssize(word) <= longest_word_ && std::ranges::all_of(word, take_byte);
    if (!word.empty()) end_word(word.size(), fits && take_rest());
  }

  void split_text(std::string_view text) {
    for (size_t position = 0; position < text.size();) {
      start_word(text, position);
      CodePoint last = unicode::kBroken;
      Character c{};
      for (; position < text.size(); position += c.size, last = c.code) {
        c = character_at(text, position);
        if (static_cast<int64_t>(position + c.size - word_start_) > longest_word_) break;
        if (!take({&text[position], c.size})) break;
      }
      if (position < text.size() && !ends_word(c.code) && !is_word_by_itself(last)) {
        position = end_of_word(position);
        end_word(position, false);
      } else if (position > word_start_ || unicode::is_white_space(c.code)) {
        end_word(position, take_rest());
      } else {
        position += c.size;
        end_word(position, false);
        continue;
      }
      // The space that ends a word starts no other, even if it is in the vocabulary.
      if (position < text.size()) c = character_at(text, position);
      if (position < text.size() && unicode::is_white_space(c.code)) position += c.size;
    }
  }

 private:
  struct Piece {
    int32_t id;
    size_t start;
    size_t end;
  };

  size_t end_of_word(size_t position) const {
    while (position < text_.size()) {
      const Character c = character_at(text_, position);
      if (ends_word(c.code)) break;
      position += c.size;
    }
    return position;
  }

  void start_word(std::string_view text, size_t start) {
    text_ = text;
    word_start_ = start;
    node_ = DoubleArray::kRoot;
    pieces_.clear();
  }

  bool take(std::string_view bytes) {
    while (!trie_.advance(node_, bytes)) {
      if (!fall_back()) return false;
    }
    return true;
  }

  /// Splits what the node stands for, at the end of a word.
  bool take_rest() {
    if (node_ == DoubleArray::kRoot) return true;
    if (node_ == model_.suffix_node() && pieces_.empty()) {
      const std::span<const uint32_t> codes = span_of(model_.suffix_mark_pieces());
      if (codes.size() == 1 && id_in(codes[0]) == model_.unknown_id()) return false;
      for (const uint32_t code : codes) add_piece(code);
    }
    while (node_ != model_.suffix_node() && node_ != model_.punctuation_node()) {
      if (!fall_back()) return false;
    }
    return true;
  }

  /// Each time adds a piece, which add_piece holds to the text, so that even a damaged model comes to an end.
  bool fall_back() {
    require_sound_model(node_ < model_.fallbacks()->size());
    const schema::Fallback& fallback = *model_.fallbacks()->Get(node_);
    if (const auto code = trie_.value(node_)) {
      add_piece(*code);
    } else {
      if (fallback.node() == UINT32_MAX) return false;
      const std::span<const uint32_t> pool = span_of(model_.fallback_pieces());
      const size_t first = fallback.pieces() >> 8;
      const size_t count = (fallback.pieces() & 0xFF) + 1;
      require_sound_model(first + count <= pool.size());
      for (const uint32_t each : pool.subspan(first, count)) add_piece(each);
    }
    node_ = fallback.node();
    return true;
  }

  /// A piece's code has a bit for a suffix, 22 bits of id, and a byte with its length less one, without the mark.
  static int32_t id_in(uint32_t code) { return static_cast<int32_t>(code >> 8 & 0x3FFFFF); }

  void add_piece(uint32_t code) {
    const bool has_mark_in_text = pieces_.empty() && code >> 30 != 0;
    const size_t start = pieces_.empty() ? word_start_ : pieces_.back().end;
    const size_t end = start + (code & 0xFF) + 1 + (has_mark_in_text ? suffix_mark_.size() : 0);
    require_sound_model(end <= text_.size());
    meter_.count();
    ops::append(pieces_, {id_in(code), start, end});
  }

  void end_word(size_t end, bool is_known) {
    if (!is_known) pieces_.assign(1, {model_.unknown_id(), word_start_, end});
    for (const Piece& piece : pieces_) {
      const std::string_view text = piece.id == model_.unknown_id()
                                        ? view_of(model_.unknown())
                                        : text_.substr(piece.start, piece.end - piece.start);
      tokens_.add(piece.start > word_start_ ? suffix_mark_ : std::string_view(), text, piece.start, piece.end);
      ids_.push_back(piece.id);
    }
  }

  const schema::WordPieceEncoder& model_;
  DoubleArray trie_;
  std::string_view suffix_mark_;
  int64_t longest_word_;
  Tokens& tokens_;
  Ints& ids_;
  WorkMeter meter_;

  std::string_view text_;
  size_t word_start_ = 0;
  DoubleArray::Node node_ = DoubleArray::kRoot;
  std::vector<Piece> pieces_;
};

}  // namespace

OutputTypes BertNormalize::infer(const Operands& in) {
  return {in[0].with_dtype(DType::String), {DType::Int64, unknown_dims(1)}, ops::splits_type(in[0])};
}

void BertNormalize::evaluate(Inputs in, Outputs out) const {
  const FlatModel<schema::BertNormalizer> model(in[1]);
  const Replacer replacer(*model);
  Ints offsets;
  Ints splits{0};
  if (gives_offsets) {
    size_t expected = 0;
    for (const std::string& text : in[0].values<std::string>()) expected += text.size() + 1;
    require_room(expected * sizeof(int64_t));
    offsets.reserve(expected + expected / 4);
  }
  ops::map_strings<std::string>(in, out, [&](std::string_view text) {
    std::string result;
    result.reserve(text.size());
    size_t copied = 0;
    const auto copy_up_to = [&](size_t end) {
      result += text.substr(copied, end - copied);
      for (size_t i = copied; gives_offsets && i < end; ++i) offsets.push_back(static_cast<int64_t>(i));
    };
    for (size_t position = 0, size = 0; position < text.size(); position += size) {
      size = character_at(text, position).size;
      const auto replacement = replacer.replacement({&text[position], size});
      if (!replacement) continue;
      copy_up_to(position);
      copied = position + size;
      result += *replacement;
      for (size_t i = 0; gives_offsets && i < replacement->size(); ++i)
        offsets.push_back(static_cast<int64_t>(position));
      if (replacement->size() > size) require_room(result.size() + offsets.size() * sizeof(int64_t));
    }
    copy_up_to(text.size());
    if (gives_offsets) ops::append(offsets, std::ssize(text));
    splits.push_back(std::ssize(offsets));
    return result;
  });
  ops::set_output(out[1], std::move(offsets));
  ops::set_output(out[2], std::move(splits));
}

OutputTypes FastWordPiece::infer(const Operands& in) {
  OutputTypes types = Tokens::types(in[0]);
  types.push_back(types[0].with_dtype(DType::Int64));
  return types;
}

void FastWordPiece::evaluate(Inputs in, Outputs out) {
  const FlatModel<schema::WordPieceEncoder> model(in[1]);
  Tokens tokens(in[0]);
  Ints ids;
  PieceWalker walker(*model, tokens, ids);
  WorkMeter meter;
  for (const std::string& text : in[0].values<std::string>()) {
    meter.count(work_to_read(text));
    model->splits_words() ? walker.split_text(text) : walker.split_word(text);
    tokens.end_row();
  }
  tokens.move_to(out);
  ops::set_output(out[4], std::move(ids));
}

void JoinWordPieces::evaluate(Inputs in, Outputs out) {
  const FlatModel<schema::WordPieceDecoder> model(in[2]);
  require(model->has_pieces(), "the tokenizer was built without support_detokenization=True");
  const std::span<const std::uint8_t> is_suffix = span_of(model->is_suffix());
  require_sound_model(model->pieces() != nullptr && model->pieces()->size() == is_suffix.size());
  ops::map_rows(in[0], in[1], out[0], [&](std::span<const int32_t> ids) {
    std::string text;
    for (size_t i = 0; i < ids.size(); ++i) {
      require(ids[i] >= 0 && ids[i] < std::ssize(is_suffix), "the id {} is not in [0, {})", ids[i], is_suffix.size());
      if (i == 0 && is_suffix[ids[i]] != 0) text += view_of(model->suffix_mark());
      if (i > 0 && is_suffix[ids[i]] == 0) text += ' ';
      append_text(text, view_of(model->pieces()->Get(ids[i])));
    }
    return text;
  });
}

}  // namespace thaw::tokenizers
