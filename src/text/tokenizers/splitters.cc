#include "text/tokenizers/splitters.h"

#include <array>

#include "text/unicode/properties.h"

namespace thaw::tokenizers {

using unicode::CodePoint;

namespace {

/// The bytes with which the characters of a bit set begin. No other character has to be decoded.
std::array<bool, 256> first_bytes(std::string_view bits) {
  std::array<bool, 256> is_first{};
  bits = bits.substr(0, unicode::kLastCodePoint / 8 + 1);
  for (size_t at = 0; (at = bits.find_first_not_of('\0', at)) != std::string_view::npos; ++at) {
    for (int bit = 0; bit < 8; ++bit) {
      if ((bits[at] >> bit & 1) == 0) continue;
      std::string encoded;
      unicode::append_utf8(encoded, static_cast<CodePoint>(8 * at) + bit);
      is_first[static_cast<std::uint8_t>(encoded[0])] = true;
    }
  }
  return is_first;
}

}  // namespace

void SplitAtMatches::evaluate(Inputs in, Outputs out) const {
  const auto delimiters = delimiter.of(in[1]);
  const auto kept_ones = ops::only_string(in[2]).empty() ? nullptr : kept.of(in[2]);
  Tokens tokens(in[0]);
  WorkMeter meter;
  for (const std::string& whole : in[0].values<std::string>()) {
    const std::string_view text = std::string_view(whole).substr(0, whole.find('\0'));
    meter.count(work_to_read(whole));
    size_t position = 0;
    while (const auto match = delimiters->find(text.substr(position))) {
      require(match->end > 0, "the delimiter matches an empty string, so that the splitting would never end");
      meter.count(1 + static_cast<int64_t>(text.size() - position) / 1024);  // A search may read on to the end.
      const size_t start = match->group.data() - text.data();
      tokens.add_part(text, position, start);
      if (kept_ones && kept_ones->matches_whole(match->group))
        tokens.add({}, match->group, start, start + match->group.size());
      position += match->end;
    }
    tokens.add_part(text, position, text.size());
    tokens.end_row();
  }
  tokens.move_to(out);
}

void SplitAtSpaces::evaluate(Inputs in, Outputs out) {
  const std::string& bits = ops::only_string(in[1]);
  const auto is_space = [&](CodePoint c) {
    return c >= 0 && c / 8 < std::ssize(bits) && (bits[c / 8] >> c % 8 & 1) != 0;
  };
  const std::array<bool, 256> may_start_space = first_bytes(bits);
  Tokens tokens(in[0]);
  WorkMeter meter;
  for (const std::string& text : in[0].values<std::string>()) {
    meter.count(work_to_read(text));
    size_t start = 0;
    for (size_t position = 0; position < text.size();) {
      if (!may_start_space[static_cast<std::uint8_t>(text[position])]) {
        ++position;
        continue;
      }
      const unicode::Character c = unicode::character_at(text, position);
      const bool is_in_token = start < position;
      position += c.size;
      if (!is_space(c.code)) continue;
      // tensorflow-text leaves all but the last byte of the space in the token.
      if (is_in_token) tokens.add_part(text, start, position - 1);
      start = position;
    }
    tokens.add_part(text, start, text.size());
    tokens.end_row();
  }
  tokens.move_to(out);
}

OutputTypes SplitCodePoints::infer(const Operands& in) {
  const Dim tokens = Dim::unknown();
  return {{DType::Int32, unknown_dims(1)},
          {DType::Int64, Dims{tokens + 1}},
          {DType::Int64, Dims{tokens}},
          {DType::Int64, Dims{tokens}},
          {DType::Int64, in[1].dims_of_rank(1)}};
}

void SplitCodePoints::evaluate(Inputs in, Outputs out) const {
  const std::span<const CodePoint> codes = in[0].values<CodePoint>();
  const Ints rows = ops::row_splits(in[1], in[0].size());
  std::vector<CodePoint> kept;
  kept.reserve(codes.size());
  Ints token_splits;
  Ints starts;
  Ints ends;
  Ints row_splits{0};
  for (size_t row = 0; row + 1 < rows.size(); ++row) {
    count_work(1 + rows[row + 1] - rows[row]);
    std::optional<std::pair<int, bool>> token_kind;
    for (int64_t i = 0; rows[row] + i < rows[row + 1]; ++i) {
      const CodePoint c = codes[rows[row] + i];
      const bool is_space = unicode::is_white_space(c);
      // A space that is dropped does not part characters of its own script, such as punctuation.
      const std::pair kind(by_script ? unicode::script_of(c, unicode::Version::TensorFlowText) : 0,
                           is_space && (keeps_spaces || !by_script));
      if (kind != token_kind) token_kind.reset();
      if (is_space && !keeps_spaces) continue;
      if (!token_kind) {
        token_kind = kind;
        ops::append(token_splits, std::ssize(kept));
        starts.push_back(i);
        ends.emplace_back();
      }
      kept.push_back(c);
      ends.back() = i + 1;
    }
    row_splits.push_back(std::ssize(starts));
  }
  token_splits.push_back(std::ssize(kept));
  ops::set_output(out[0], std::move(kept));
  ops::set_output(out[1], std::move(token_splits));
  ops::set_output(out[2], std::move(starts));
  ops::set_output(out[3], std::move(ends));
  ops::set_output(out[4], std::move(row_splits));
}

}  // namespace thaw::tokenizers
