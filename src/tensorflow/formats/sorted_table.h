#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "io/file.h"

namespace thaw::tf {

/// A file of sorted keys and values in LevelDB's table format, on which both checkpoint formats are built.
class SortedTable {
 public:
  using Entries = std::map<std::string, std::string>;

  explicit SortedTable(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return file_.path(); }
  /// Reads only the block that may hold the key.
  std::optional<std::string> find(const std::string& key) const;
  Entries read_all() const;

 private:
  Entries read_block(std::string_view handle) const;

  io::InputFile file_;
  /// The handle of each block, under a key that none in the block exceeds.
  Entries index_;
};

}  // namespace thaw::tf
