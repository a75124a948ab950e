#include "frontends/tensorflow/formats/checksum.h"

#include <array>
#include <bit>
#include <cstring>

namespace thaw::tf {
namespace {

/// Row n holds the remainder of each byte followed by n zero bytes, so that eight bytes are taken in one step.
constexpr auto kRemainders = [] {
  constexpr std::uint32_t kPolynomial = 0x82F63B78;
  std::array<std::array<std::uint32_t, 256>, 8> rows{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& row : rows) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * kPolynomial);
      row[byte] = remainder;
    }
  }
  return rows;
}();

}  // namespace

Checksum& Checksum::add(std::string_view bytes) {
  std::uint32_t state = state_;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= state;
    state = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) state ^= kRemainders[7 - i][(word >> (8 * i)) & 0xFFU];
  }
  for (const char byte : bytes) state = (state >> 8U) ^ kRemainders[0][(state ^ byte) & 0xFFU];
  state_ = state;
  return *this;
}

std::uint32_t Checksum::masked() const { return std::rotr(~state_, 15) + 0xA282EAD8; }

}  // namespace thaw::tf
