#include "ops/base64.h"

#include <array>

#include "ops/string_kernels.h"

namespace thaw::ops {
namespace {

constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::uint8_t kNoDigit = 0xFF;
constexpr auto kDigits = [] {
  std::array<std::uint8_t, 256> digits{};
  digits.fill(kNoDigit);
  for (size_t i = 0; i < kAlphabet.size(); ++i) digits[kAlphabet[i]] = i;
  return digits;
}();

std::string encode(std::string_view bytes, bool pads) {
  std::string digits;
  digits.reserve(bytes.size() / 3 * 4 + 4);
  unsigned pending = 0;
  int bits = 0;
  for (const unsigned char byte : bytes) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) digits += kAlphabet[pending >> (bits - 6) & 63];
  }
  if (bits > 0) digits += kAlphabet[pending << (6 - bits) & 63];
  if (pads) digits.resize(round_up(std::ssize(digits), 4), '=');
  return digits;
}

std::string decode(std::string_view digits) {
  if (digits.size() % 4 == 0 && digits.ends_with('=')) digits.remove_suffix(digits.ends_with("==") ? 2 : 1);
  require(digits.size() % 4 != 1, "no base64 has {} characters", digits.size());
  std::string bytes(digits.size() * 3 / 4, '\0');
  char* next = bytes.data();
  unsigned pending = 0;
  int bits = 0;
  for (const unsigned char digit : digits) {
    require(kDigits[digit] != kNoDigit,
            "the byte {:#04x} is no base64. It must be the web-safe kind, with - and _ for + and /", digit);
    pending = pending << 6 | kDigits[digit];
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    *next++ = static_cast<char>(pending >> bits);
  }
  return bytes;
}

}  // namespace

void EncodeBase64::evaluate(Inputs in, Outputs out) const {
  map_strings<std::string>(in, out, [&](const std::string& bytes) { return encode(bytes, pads); });
}

void DecodeBase64::evaluate(Inputs in, Outputs out) { map_strings<std::string>(in, out, decode); }

}  // namespace thaw::ops
