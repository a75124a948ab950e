#include "io/harmless.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"

namespace thaw::io {
namespace {

bool is_printable(std::uint32_t code) {
  constexpr auto kUnprintable = std::to_array<std::pair<std::uint32_t, std::uint32_t>>({
      {0, 0x1F},             // Controls.
      {0x7F, 0x9F},          // More controls.
      {0x61C, 0x61C},        // The Arabic letter mark.
      {0x200E, 0x200F},      // Marks of direction.
      {0x2028, 0x202E},      // Line breaks, and overrides of direction.
      {0x2066, 0x2069},      // Isolates of direction.
      {0xD800, 0xDFFF},      // Surrogates.
      {0xFFFE, 0xFFFF},      // XML forbids these.
      {0x110000, 0x1FFFFF},  // Beyond Unicode.
  });
  return std::ranges::none_of(kUnprintable,
                              [&](const auto& range) { return code >= range.first && code <= range.second; });
}

}  // namespace

size_t printable_length(std::string_view text) {
  const auto byte = [&](size_t at) -> unsigned { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0; };
  if (byte(0) < 0x80) return is_printable(byte(0)) ? 1 : 0;
  const size_t length = std::countl_one(static_cast<unsigned char>(text[0]));
  if (length < 2 || length > 4) return 0;
  unsigned code = byte(0) & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (byte(at) >> 6U != 2) return 0;
    code = code << 6U | (byte(at) & 0x3FU);
  }
  // A character below these has a shorter form.
  constexpr std::array<unsigned, 3> kLeast = {0x80, 0x800, 0x10000};
  return code >= kLeast.at(length - 2) && is_printable(code) ? length : 0;
}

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
