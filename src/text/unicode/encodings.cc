#include "text/unicode/encodings.h"

#include <array>

#include "ops/string_kernels.h"
#include "text/unicode/properties.h"

namespace thaw::unicode {
namespace {

using Action = ErrorPolicy::Action;

constexpr CodePoint kByteOrderMark = 0xFEFF;
constexpr CodePoint kFirstTrail = 0xDC00;

/// The first bytes as a number. There must be enough of them.
CodePoint unit_of(std::string_view bytes, size_t size, bool big_endian) {
  std::uint32_t unit = 0;
  for (size_t i = 0; i < size; ++i) unit = unit << 8 | static_cast<std::uint8_t>(bytes[big_endian ? i : size - 1 - i]);
  return static_cast<CodePoint>(unit);
}

bool is_pair(CodePoint lead, CodePoint trail) {
  return is_surrogate(lead) && is_surrogate(trail) && lead < kFirstTrail && trail >= kFirstTrail;
}

CodePoint joined_pair(CodePoint lead, CodePoint trail) { return 0x10000 + ((lead & 0x3FF) << 10) + (trail & 0x3FF); }

Character cut_short(std::string_view rest) { return {kBroken, static_cast<std::uint32_t>(rest.size())}; }

Character first_of_utf16(std::string_view rest, bool big_endian) {
  if (rest.size() < 2) return cut_short(rest);
  const CodePoint lead = unit_of(rest, 2, big_endian);
  if (!is_surrogate(lead)) return {lead, 2};
  if (lead >= kFirstTrail) return {kBroken, 2};
  if (rest.size() < 4) return cut_short(rest);
  const CodePoint trail = unit_of(rest.substr(2), 2, big_endian);
  return is_pair(lead, trail) ? Character{joined_pair(lead, trail), 4} : Character{kBroken, 2};
}

Character first_of_utf32(std::string_view rest, bool big_endian) {
  if (rest.size() < 4) return cut_short(rest);
  const CodePoint code = unit_of(rest, 4, big_endian);
  return {is_scalar(code) ? code : kBroken, 4};
}

Character first_of(std::string_view rest, Encoding encoding) {
  const auto byte = static_cast<std::uint8_t>(rest[0]);
  switch (encoding) {
    case Encoding::Utf8: return character_at(rest, 0);
    case Encoding::Latin1: return {byte, 1};
    case Encoding::Ascii: return {byte < 0x80 ? byte : kBroken, 1};
    case Encoding::Utf16Be: return first_of_utf16(rest, true);
    case Encoding::Utf16Le: return first_of_utf16(rest, false);
    default: return first_of_utf32(rest, encoding != Encoding::Utf32Le);
  }
}

/// Removes a byte-order mark, where the encoding may have one, and returns the encoding of the rest.
Encoding take_mark(std::string_view& rest, Encoding encoding) {
  if (encoding != Encoding::Utf16 && encoding != Encoding::Utf32) return encoding;
  const size_t size = encoding == Encoding::Utf16 ? 2 : 4;
  const auto has_mark = [&](bool big_endian) {
    return rest.size() >= size && unit_of(rest, size, big_endian) == kByteOrderMark;
  };
  const bool is_little_endian = has_mark(false);
  if (is_little_endian || has_mark(true)) rest.remove_prefix(size);
  if (size == 2) return is_little_endian ? Encoding::Utf16Le : Encoding::Utf16Be;
  return is_little_endian ? Encoding::Utf32Le : Encoding::Utf32Be;
}

/// Reads the strings of one tensor. In TensorFlow they share a converter, so a string's byte order holds for those
/// after it, unless it has only one character or a broken last one.
class Reader {
 public:
  Reader(Encoding encoding, const ErrorPolicy& errors, bool refuses_controls)
      : named_(encoding), encoding_(encoding), errors_(errors), refuses_controls_(refuses_controls) {}

  /// Calls `take(code point, offset)` for what the policy leaves of each character.
  template <class Take>
  void read(std::string_view text, const Take& take) {
    if (text.empty()) return;
    std::string_view rest = text;
    const bool was_undecided = encoding_ == named_;
    const Encoding encoding = take_mark(rest, encoding_);
    if (rest.empty()) take(0xFFFF, 0);  // What TensorFlow makes of a mark alone.
    for (size_t offset = 0; !rest.empty(); offset = text.size() - rest.size()) {
      const Character c = encoding == Encoding::Utf8 ? character_at(rest, 0) : first_of(rest, encoding);
      rest.remove_prefix(c.size);
      if (rest.empty()) encoding_ = c.code == kBroken || (was_undecided && offset == 0) ? named_ : encoding;
      if (c.code != kBroken && (c.code >= ' ' || !errors_.includes_controls)) {
        take(c.code, offset);
        continue;
      }
      require(errors_.action != Action::Refuse || (c.code != kBroken && !refuses_controls_),
              "a string is not valid in its encoding at byte {}", offset);
      if (errors_.action != Action::Drop) take(errors_.replacement, offset);
    }
  }

 private:
  Encoding named_;
  Encoding encoding_;
  ErrorPolicy errors_;
  bool refuses_controls_;
};

void append_unit(std::string& text, CodePoint unit, int size) {
  for (int i = size - 1; i >= 0; --i) text += static_cast<char>(unit >> 8 * i);
}

void append_encoded(std::string& text, CodePoint c, Encoding encoding) {
  if (encoding == Encoding::Utf8) return append_utf8(text, c);
  if (encoding == Encoding::Utf32Be) return append_unit(text, c, 4);
  if (c < 0x10000) return append_unit(text, c, 2);
  append_unit(text, 0xD800 + ((c - 0x10000) >> 10), 2);
  append_unit(text, kFirstTrail + (c & 0x3FF), 2);
}

void require_writable(Encoding encoding, const ErrorPolicy& errors) {
  require(encoding <= Encoding::Utf32Be, "only UTF-8, UTF-16-BE and UTF-32-BE can be written");
  require(is_scalar(errors.replacement), "the replacement {} is no character", errors.replacement);
}

bool is_noncharacter(CodePoint c) { return (c >= 0xFDD0 && c <= 0xFDEF) || (c & 0xFFFE) == 0xFFFE; }

}  // namespace

Encoding encoding_named(std::string_view name) {
  using enum Encoding;
  constexpr auto kNames = std::to_array<std::pair<std::string_view, Encoding>>({{"utf8", Utf8},
                                                                                {"utf16", Utf16},
                                                                                {"utf16be", Utf16Be},
                                                                                {"utf16le", Utf16Le},
                                                                                {"utf32", Utf32},
                                                                                {"utf32be", Utf32Be},
                                                                                {"utf32le", Utf32Le},
                                                                                {"latin1", Latin1},
                                                                                {"iso88591", Latin1},
                                                                                {"ascii", Ascii},
                                                                                {"usascii", Ascii}});
  std::string plain;
  for (const char letter : name) {
    if (letter != '-' && letter != '_' && letter != ' ') plain += static_cast<char>(letter | ('a' - 'A'));
  }
  for (const auto& [known, encoding] : kNames) {
    if (known == plain) return encoding;
  }
  fail(ErrorKind::Unsupported,
       "the encoding '{}' is not supported, only UTF-8, UTF-16, UTF-32, Latin-1 and ASCII. Decode the text first, and "
       "feed it after this node",
       name);
}

OutputTypes Decode::infer(const Operands& in) {
  const Dim count = Dim::unknown();
  return {ops::splits_type(in[0]), {DType::Int32, Dims{count}}, {DType::Int64, Dims{count}}};
}

void Decode::evaluate(Inputs in, Outputs out) const {
  Ints splits{0};
  std::vector<CodePoint> codes;
  Ints offsets;
  constexpr size_t kMostForeseen = 1 << 22;
  size_t bytes = 0;
  for (const std::string& text : in[0].values<std::string>()) bytes += text.size();
  codes.reserve(std::min(bytes, kMostForeseen));
  offsets.reserve(codes.capacity());
  Reader reader(encoding, errors, false);
  for (const std::string& text : in[0].values<std::string>()) {
    count_work(1 + std::ssize(text));
    reader.read(text, [&](CodePoint c, size_t offset) {
      codes.push_back(c);
      ops::append(offsets, static_cast<int64_t>(offset));
    });
    splits.push_back(std::ssize(codes));
  }
  ops::set_output(out[0], std::move(splits));
  ops::set_output(out[1], std::move(codes));
  ops::set_output(out[2], std::move(offsets));
}

OutputTypes Encode::infer(const Operands& in) const {
  require_writable(encoding, errors);
  in[0].dims_of_rank(1);
  return {ops::row_strings_type(in[1])};
}

void Encode::evaluate(Inputs in, Outputs out) const {
  ops::map_rows(in[0], in[1], out[0], [&](std::span<const CodePoint> row) {
    std::string text;
    for (size_t i = 0; i < row.size(); ++i) {
      CodePoint c = row[i];
      if (!is_scalar(c) || is_noncharacter(c)) {
        require(errors.action != Action::Refuse, "the code point {} is no character", c);
        if (errors.action == Action::Replace) c = errors.replacement;
      }
      // What TensorFlow is told to ignore it passes through UTF-16, as far as that can hold it.
      if (i + 1 < row.size() && is_pair(c, row[i + 1])) c = joined_pair(c, row[++i]);
      if (is_surrogate(c) && encoding == Encoding::Utf8) c = kReplacement;
      if (c >= 0 && c <= kLastCodePoint) append_encoded(text, c, encoding);
    }
    return text;
  });
}

OutputTypes Transcode::infer(const Operands& in) const {
  require_writable(to, errors);
  return {in[0].with_dtype(DType::String)};
}

void Transcode::evaluate(Inputs in, Outputs out) const {
  Reader reader(from, errors, true);
  ops::map_strings<std::string>(in, out, [&](const std::string& text) {
    std::string result;
    result.reserve(text.size());
    reader.read(text, [&](CodePoint c, size_t /*offset*/) { append_encoded(result, c, to); });
    return result;
  });
}

void Script::evaluate(Inputs in, Outputs out) {
  std::ranges::transform(in[0].values<CodePoint>(), out[0].data<int32_t>(),
                         [](CodePoint c) { return script_of(c, Version::TensorFlow); });
}

}  // namespace thaw::unicode
