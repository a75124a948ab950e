#include "io/unicode.h"

#include "core/error.h"

namespace thaw::io {
namespace {

constexpr std::string_view kUtf8 = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndian = "\xFF\xFE";
constexpr std::string_view kBigEndian = "\xFE\xFF";

std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.starts_with(kBigEndian) ? 0 : 1;
  const auto unit = [&](size_t at) -> std::uint32_t {
    return static_cast<unsigned char>(bytes[at + high]) * 256U + static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  const auto is_surrogate = [&](size_t at, std::uint32_t first) {
    return at + 1 < bytes.size() && unit(at) - first < 0x400;
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    if (is_surrogate(at, 0xD800) && is_surrogate(at + 2, 0xDC00)) {
      append_utf8(0x10000 + (unit(at) - 0xD800) * 0x400 + (unit(at + 2) - 0xDC00), text);
      at += 2;
    } else {
      append_utf8(unit(at), text);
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

bool has_byte_order_mark(std::string_view bytes) {
  return bytes.starts_with(kUtf8) || bytes.starts_with(kLittleEndian) || bytes.starts_with(kBigEndian);
}

std::string as_utf8(std::string bytes) {
  if (bytes.starts_with(kUtf8)) return bytes.substr(kUtf8.size());
  return has_byte_order_mark(bytes) ? from_utf16(bytes) : std::move(bytes);
}

}  // namespace thaw::io
