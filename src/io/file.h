#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace thaw::io {

/// Refuses, by name, a file that is missing, unreadable or a folder. Pipes are read too.
std::string read_file(const std::filesystem::path& path);

/// A regular file that is read piece by piece, from any thread.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  /// Refuses a range that ends beyond the file.
  void check_range(std::uint64_t offset, std::uint64_t count) const;
  void read(std::uint64_t offset, std::uint64_t count, void* target) const;
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Enough of the beginning to tell the format.
  std::string head() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// Refuses what a failed download leaves behind: an empty file, a Git LFS pointer, a web page.
void refuse_failed_download(const std::filesystem::path& path, std::string_view head);

/// Lets `write` fill a temporary file, which then takes the place of `path`. A failure leaves `path` as it was.
void replace_file(const std::filesystem::path& path, const std::function<void(const std::filesystem::path&)>& write);

/// Writes through replace_file.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace thaw::io
