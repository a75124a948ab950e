#pragma once

#include <map>
#include <string>

#include "frontends/keras/formats/bytes.h"

namespace thaw::keras {

/// A member of a zip archive. Unlike with minizip, one that is stored can be read in place and in any order, so that
/// the optimizer's state, which is two thirds of many files, is never touched.
struct ZipMember {
  Bytes archive;
  std::uint64_t header_offset = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  std::uint16_t method = 0;
  bool is_encrypted = false;

  /// Its checksum is tested, unless it is both large and stored.
  Bytes content() const;
};

/// By name, with forward slashes.
std::map<std::string, ZipMember> read_zip_directory(const Bytes& archive);

}  // namespace thaw::keras
