#pragma once

// Writes protocol buffers, and the tables that checkpoints are made of, with any content and the right checksums.

#include <map>
#include <string>

#include "frontends/tensorflow/formats/checksum.h"

namespace thaw::tf {

inline std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number /= 128) bytes += static_cast<char>(number % 128 + 128);
  return bytes + static_cast<char>(number);
}

inline std::string field(size_t number, size_t value) { return varint(number * 8) + varint(value); }
inline std::string field(size_t number, const std::string& bytes) {
  return varint(number * 8 + 2) + varint(bytes.size()) + bytes;
}

/// Ends a block whose entries need no search: one restart point, and the mark of no compression.
inline const std::string& block_end() {
  static const std::string end("\0\0\0\0\1\0\0\0\0", 9);
  return end;
}

inline std::string block_of(const std::map<std::string, std::string>& entries) {
  std::string block;
  for (const auto& [key, value] : entries)
    block.append(varint(0)).append(varint(key.size())).append(varint(value.size())).append(key).append(value);
  return block + block_end();
}

/// A block ends with the byte that tells its compression. The index is made for the one block, unless it is given.
inline std::string table_of(const std::string& block, std::string index = "") {
  const auto sealed = [](const std::string& bytes) {
    const std::uint32_t checksum = Checksum().add(bytes).masked();
    return bytes + std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  };
  if (index.empty()) index = block_of({{"\xFF", varint(0) + varint(block.size() - 1)}});
  std::string footer = varint(0) + varint(0) + varint(block.size() + 4) + varint(index.size() - 1);
  footer.resize(40);
  return sealed(block) + sealed(index) + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
}

}  // namespace thaw::tf
