#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace thaw::io {
class InputFile;
}

namespace thaw::keras {

/// A stretch of a file or of memory, which is read piece by piece. Copies share what they refer to.
class Bytes {
 public:
  static Bytes of_file(const std::filesystem::path& path);
  static Bytes owning(std::string content);
  /// The memory must outlive the result and its copies.
  static Bytes viewing(std::string_view content);

  std::uint64_t size() const { return size_; }
  /// These three refuse a range that ends beyond the end.
  Bytes part(std::uint64_t offset, std::uint64_t count) const;
  void read(std::uint64_t offset, std::uint64_t count, void* target) const;
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// As many of the bytes as there are.
  std::string peek(std::uint64_t offset, std::uint64_t count) const;
  std::string all() const { return read(0, size_); }

 private:
  void check_range(std::uint64_t offset, std::uint64_t count) const;

  std::shared_ptr<const io::InputFile> file_;
  std::shared_ptr<const std::string> owned_;
  std::string_view memory_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
};

/// Data of this size may unpack to so many bytes. More is taken for a bomb.
std::uint64_t most_unpacked(std::uint64_t packed);

enum class Framing : std::uint8_t { Raw, Zlib };
/// Refuses deflated data that is damaged, or that unpacks to more than `most` bytes.
std::string inflated(const Bytes& packed, std::uint64_t most, Framing framing);

}  // namespace thaw::keras
