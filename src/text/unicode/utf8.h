#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace thaw::unicode {

using CodePoint = std::int32_t;

/// Stands for bytes that encode no character.
constexpr CodePoint kBroken = -1;
constexpr CodePoint kReplacement = 0xFFFD;
constexpr CodePoint kLastCodePoint = 0x10FFFF;

constexpr bool is_surrogate(CodePoint c) { return c >= 0xD800 && c <= 0xDFFF; }
/// Whether the encodings can hold it.
constexpr bool is_scalar(CodePoint c) { return c >= 0 && c <= kLastCodePoint && !is_surrogate(c); }

struct Character {
  CodePoint code;
  /// In bytes.
  std::uint32_t size;
};

/// The character at a position before the end. A broken one is as long as it could have been the start of a whole one,
/// as Unicode recommends and ICU does; utf8proc does not tell that length.
inline Character character_at(std::string_view text, size_t position) {
  const auto lead = static_cast<std::uint8_t>(text[position]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {kBroken, 1};
  const std::uint32_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates and what lies beyond the last code point.
  std::uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  std::uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  CodePoint code = lead & (0x7F >> size);
  for (std::uint32_t i = 1; i < size; ++i, lowest = 0x80, highest = 0xBF) {
    const std::uint8_t byte = position + i < text.size() ? text[position + i] : 0;
    if (byte < lowest || byte > highest) return {kBroken, i};
    code = code << 6 | (byte & 0x3F);
  }
  return {code, size};
}

/// Only for a scalar.
inline void append_utf8(std::string& text, CodePoint c) {
  const int trailing = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text += static_cast<char>(trailing == 0 ? c : 0xFF80 >> trailing | c >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (c >> 6 * i & 0x3F));
}

}  // namespace thaw::unicode
