#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace thaw::opencl {

/// The file that keeps one compiled program. A cache only saves time, so nothing here fails.
class CacheEntry {
 public:
  /// `key` holds all that the binary depends on. An empty folder means no cache.
  CacheEntry(const std::filesystem::path& folder, std::string key);

  /// Empty where the file is missing or damaged: drivers crash on a damaged binary.
  std::string read() const;
  /// Makes the folder. Ask first, since getting a binary from the driver takes time.
  bool is_writable() const;
  void write(std::string_view binary) const;

 private:
  /// The first line of the file.
  std::string seal(std::string_view binary) const;

  std::string key_;
  std::filesystem::path path_;
};

}  // namespace thaw::opencl
