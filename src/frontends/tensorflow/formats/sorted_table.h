#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace thaw::tf {

/// A file of sorted keys and values in LevelDB's table format, on which both checkpoint formats are built.
class SortedTable {
 public:
  using Entries = std::map<std::string, std::string>;

  explicit SortedTable(const std::filesystem::path& path);

  static bool ends_like_one(std::string_view tail);

  const std::filesystem::path& path() const { return file_.path(); }
  /// Reads only the block that may hold the key. It is for one thread at a time.
  std::optional<std::string> find(const std::string& key) const;
  Entries read_all() const;

 private:
  Entries read_block(std::string_view handle) const;

  io::InputFile file_;
  /// The handle of each block, under a key that none in the block exceeds.
  Entries index_;
  /// Blocks of many entries, by handle, which would otherwise be read once for each.
  mutable std::map<std::string, Entries> crowded_;
};

}  // namespace thaw::tf
