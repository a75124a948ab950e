#include "io/unicode.h"

#include <algorithm>
#include <optional>

#include "core/error.h"

namespace thaw::io {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::uint32_t kByteOrderMark = 0xFEFF;

/// Bytes, seen as the units of UTF-16.
struct Utf16 {
  std::string_view bytes;
  bool is_big_endian;

  size_t size() const { return bytes.size() / 2; }
  std::uint32_t operator[](size_t at) const {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[2 * at + (second ? 1 : 0)]); };
    return byte(!is_big_endian) * 256U + byte(is_big_endian);
  }
};

bool is_mostly_latin(const Utf16& units) {
  constexpr size_t kUnitsJudged = 2048;
  const size_t count = std::min(units.size(), kUnitsJudged);
  size_t latin = 0;
  for (size_t at = 0; at < count; ++at) {
    if (units[at] < ' ' && units[at] != '\t' && units[at] != '\r' && units[at] != '\n') return false;
    if (units[at] < 0x100) ++latin;
  }
  // The first letter rules out a binary protocol buffer, which has no zero in its first two bytes.
  return 2 * latin > count && units[0] < 0x100;
}

std::optional<Utf16> as_utf16(std::string_view bytes) {
  for (const bool is_big_endian : {false, true}) {
    const Utf16 units{bytes, is_big_endian};
    if (units.size() > 0 && units[0] == kByteOrderMark) return Utf16{bytes.substr(2), is_big_endian};
    if (is_mostly_latin(units)) return units;
  }
  return std::nullopt;
}

std::string from_utf16(const Utf16& units) {
  const auto is_surrogate = [&](size_t at, std::uint32_t first) {
    return at < units.size() && units[at] - first < 0x400;
  };
  std::string text;
  for (size_t at = 0; at < units.size(); ++at) {
    if (is_surrogate(at, 0xD800) && is_surrogate(at + 1, 0xDC00)) {
      append_utf8(0x10000 + (units[at] - 0xD800) * 0x400 + (units[at + 1] - 0xDC00), text);
      ++at;
    } else {
      append_utf8(units[at], text);
    }
  }
  return text;
}

}  // namespace

void append_utf8(std::uint32_t code, std::string& text) {
  require(code <= 0x10FFFF, "a string holds the invalid code point {}", code);
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const unsigned trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text.push_back(static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing))));
  for (unsigned i = trailing; i-- > 0;) text.push_back(static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU)));
}

bool needs_recoding(std::string_view head) { return head.starts_with(kUtf8Mark) || as_utf16(head); }

std::string as_utf8(std::string bytes) {
  if (bytes.starts_with(kUtf8Mark)) return bytes.substr(kUtf8Mark.size());
  const std::optional<Utf16> units = as_utf16(bytes);
  return units ? from_utf16(*units) : std::move(bytes);
}

}  // namespace thaw::io
