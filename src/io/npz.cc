#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "core/error.h"
#include "io/file.h"
#include "io/numpy.h"

namespace thaw::io {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr size_t kLongestName = 0xFFFF;
/// minizip counts in 32 bits.
constexpr size_t kPiece = 1U << 30U;
/// Deflate cannot shrink data further, so an entry that claims more is corrupt.
constexpr std::uint64_t kBestCompression = 1032;

Tensor read_entry(unzFile archive, const unz_file_info64& entry, std::uint64_t archive_size) {
  require((entry.flag & 1U) == 0, "the entry is encrypted");
  require(entry.compression_method == 0 || entry.compression_method == Z_DEFLATED,
          "only stored and deflated entries are supported");
  require(entry.uncompressed_size / kBestCompression <= archive_size && unzOpenCurrentFile(archive) == UNZ_OK,
          "the entry is corrupt");
  const auto source = [&](void* target, size_t count) {
    for (size_t done = 0; done < count;) {
      const int got = unzReadCurrentFile(archive, static_cast<char*>(target) + done, std::min(count - done, kPiece));
      require(got > 0, "the entry is truncated or corrupt");
      done += got;
    }
  };
  Tensor tensor = decode_npy(source, entry.uncompressed_size);
  // The checksum is only tested once the entry has been read to its end.
  require(unzeof(archive) == 1 && unzCloseCurrentFile(archive) == UNZ_OK,
          "the entry is corrupt: its size or checksum is wrong");
  return tensor;
}

void check_written(bool done) {
  if (!done) throw std::system_error(errno, std::generic_category());
}

void write_entry(zipFile archive, const std::string& name, std::string_view content) {
  require(name.size() <= kLongestName && name.find('\0') == std::string::npos, "'{}' cannot be a key in an .npz", name);
  constexpr unsigned kUtf8Name = 1U << 11U;
  zip_fileinfo info{};  // A fixed date keeps equal results equal as files.
  info.tmz_date.tm_mday = 1;
  info.tmz_date.tm_year = 1980;
  const int zip64 = content.size() >= 0xFFFFFFFFU ? 1 : 0;
  check_written(zipOpenNewFileInZip4_64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, /*method=*/0, 0,
                                        0, 0, 0, 0, nullptr, 0, 0, kUtf8Name, zip64) == ZIP_OK);
  for (size_t at = 0; at < content.size(); at += kPiece) {
    check_written(zipWriteInFileInZip(archive, content.data() + at, std::min(content.size() - at, kPiece)) == ZIP_OK);
  }
  check_written(zipCloseFileInZip(archive) == ZIP_OK);
}

}  // namespace

bool is_npz(std::string_view head) { return head.starts_with("PK\3\4") || head.starts_with("PK\5\6"); }

Tensors read_npz(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::string head = file.head();
  refuse_failed_download(path, head);
  require(is_npz(head), "{}: {}", path.string(),
          is_npy(head) ? "this is a single .npy array, not an .npz archive" : "not an .npz archive");
  if (head.starts_with("PK\5\6")) return {};  // No entries, which minizip does not open.

  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
  Tensors tensors;
  int status = archive ? unzGoToFirstFile(archive.get()) : UNZ_BADZIPFILE;
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    unz_file_info64 entry{};
    std::string key(kLongestName, '\0');
    status = unzGetCurrentFileInfo64(archive.get(), &entry, key.data(), key.size(), nullptr, 0, nullptr, 0);
    if (status != UNZ_OK) break;
    key.resize(entry.size_filename);
    if (key.ends_with(kSuffix)) key.resize(key.size() - kSuffix.size());
    try {
      tensors[key] = read_entry(archive.get(), entry, file.size());
    } catch (const Error& error) {
      fail("{}: '{}': {}", path.string(), key, error.what());
    }
  }
  require(status == UNZ_END_OF_LIST_OF_FILE, "{}: the archive is truncated or corrupt", path.string());
  return tensors;
}

void write_npz(const std::filesystem::path& path, const Tensors& tensors) {
  replace_file(path, [&](const std::filesystem::path& temporary) {
    const auto finish = [](zipFile archive) { return zipClose(archive, nullptr); };
    std::unique_ptr<void, decltype(finish)> archive(zipOpen64(temporary.c_str(), APPEND_STATUS_CREATE), finish);
    check_written(archive != nullptr);
    for (const auto& [key, tensor] : tensors) write_entry(archive.get(), key + kSuffix.data(), encode_npy(tensor));
    check_written(finish(archive.release()) == ZIP_OK);
  });
}

}  // namespace thaw::io
