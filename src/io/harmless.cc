#include "io/harmless.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"

namespace thaw::io {
namespace {

/// The bytes of the printable UTF-8 character that the text begins with, or 0.
size_t printable_length(std::string_view rest) {
  const auto byte = [&](size_t at) -> unsigned { return at < rest.size() ? static_cast<unsigned char>(rest[at]) : 0; };
  if (byte(0) < 0x80) return byte(0) == '\n' || (byte(0) >= ' ' && byte(0) != 0x7F) ? 1 : 0;
  const size_t length = std::countl_one(static_cast<unsigned char>(rest[0]));
  if (length < 2 || length > 4) return 0;
  unsigned code = byte(0) & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (byte(at) >> 6U != 2) return 0;
    code = code << 6U | (byte(at) & 0x3FU);
  }
  // Below these lie control characters, and characters that have a shorter form.
  constexpr std::array<unsigned, 3> kLeast = {0xA0, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code >= kLeast.at(length - 2) && !is_reserved ? length : 0;
}

}  // namespace

std::string harmless(std::string_view raw) {
  std::string shown;
  while (!raw.empty()) {
    const size_t length = printable_length(raw);
    shown += length > 0 ? std::string(raw.substr(0, length)) : text("\\x{:02x}", static_cast<unsigned char>(raw[0]));
    raw.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

}  // namespace thaw::io
