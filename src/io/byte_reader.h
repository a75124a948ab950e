#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/dtype.h"
#include "core/error.h"

namespace thaw::io {

/// Takes little-endian fields off the front of some bytes, and refuses to pass their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    require(count <= rest_.size(), "the data ends too early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T fixed() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail("a number in the data is too long");
  }

 private:
  std::string_view rest_;
};

/// Turns big-endian numbers into little-endian ones.
inline void swap_bytes(Tensor& numbers) {
  const size_t word = element_size(numbers.dtype()) / (is_complex(numbers.dtype()) ? 2 : 1);
  for (size_t at = 0; at < numbers.bytes().size(); at += word) std::ranges::reverse(numbers.bytes().subspan(at, word));
}

/// A file may spell true as any byte but 0, and a bool must be 1.
inline void normalize_flags(Tensor& flags) {
  for (std::byte& flag : flags.bytes()) flag = std::min(flag, std::byte{1});
}

}  // namespace thaw::io
