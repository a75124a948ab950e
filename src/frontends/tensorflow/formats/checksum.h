#pragma once

#include <cstdint>
#include <string_view>

namespace thaw::tf {

/// CRC-32C, which TensorFlow's files carry.
class Checksum {
 public:
  Checksum& add(std::string_view bytes);
  /// The value as files store it, scrambled so that a checksum of checksums stays a good one.
  std::uint32_t masked() const;

 private:
  std::uint32_t state_ = 0xFFFFFFFF;
};

}  // namespace thaw::tf
