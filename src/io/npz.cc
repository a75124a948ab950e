#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <memory>
#include <set>

#include "core/concerning.h"
#include "io/file.h"
#include "io/harmless.h"
#include "io/numpy.h"

namespace thaw::io {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr size_t kLongestName = 0xFFFF;
/// minizip counts in 32 bits.
constexpr size_t kPiece = 1U << 30U;
/// Deflate cannot shrink data further, so an entry that claims more is corrupt.
constexpr std::uint64_t kBestCompression = 1032;
/// An archive is taken for a bomb if it unpacks to more than this many bytes, and to more than this many times its
/// size.
constexpr std::uint64_t kHarmlessBytes = 1U << 30U;
constexpr std::uint64_t kHarmlessGrowth = 100;
constexpr size_t kMostEntries = 100'000;

struct Entry : unz_file_info64 {
  std::string key;
};

/// Makes each entry the archive's current one, in turn.
template <class Visit>
void for_each_entry(unzFile archive, const Visit& visit) {
  std::string name(kLongestName, '\0');
  int status = archive != nullptr ? unzGoToFirstFile(archive) : UNZ_BADZIPFILE;
  for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
    Entry entry{};
    status = unzGetCurrentFileInfo64(archive, &entry, name.data(), name.size(), nullptr, 0, nullptr, 0);
    if (status != UNZ_OK) break;
    entry.key = name.substr(0, entry.size_filename);
    if (entry.key.ends_with(kSuffix)) entry.key.resize(entry.key.size() - kSuffix.size());
    visit(entry);
  }
  require(status == UNZ_END_OF_LIST_OF_FILE, "the archive is truncated or corrupt");
}

void refuse_bomb(unzFile archive, std::uint64_t archive_size) {
  const std::uint64_t most_unpacked = std::max(kHarmlessBytes, kHarmlessGrowth * archive_size);
  size_t entries = 0;
  std::uint64_t packed = 0;
  std::uint64_t unpacked = 0;
  for_each_entry(archive, [&](const Entry& entry) {
    require(++entries <= kMostEntries, "this looks like a zip bomb: it has over {} entries", kMostEntries);
    require(entry.compressed_size <= archive_size - packed,
            "the archive is corrupt or a zip bomb: its entries overlap, or claim more bytes than it has");
    require(entry.uncompressed_size <= most_unpacked - unpacked,
            "this looks like a zip bomb: its {} bytes would unpack to over {}. If the arrays are real, save them "
            "without compression.",
            archive_size, most_unpacked);
    packed += entry.compressed_size;
    unpacked += entry.uncompressed_size;
  });
}

Tensor read_entry(unzFile archive, const Entry& entry) {
  require((entry.flag & 1U) == 0, "the entry is encrypted");
  require(entry.compression_method == 0 || entry.compression_method == Z_DEFLATED,
          "only stored and deflated entries are supported");
  require(entry.uncompressed_size / kBestCompression <= entry.compressed_size && unzOpenCurrentFile(archive) == UNZ_OK,
          "the entry is corrupt: its size or its header is wrong");
  const auto source = [&](void* target, size_t count) {
    for (size_t done = 0; done < count;) {
      const int got = unzReadCurrentFile(archive, static_cast<char*>(target) + done, std::min(count - done, kPiece));
      require(got > 0, "the entry is truncated or corrupt");
      done += got;
    }
  };
  Tensor tensor = decode_npy(source, entry.uncompressed_size);
  // The checksum is only tested once the entry has been read to its end.
  require(unzeof(archive) == 1, "the entry is corrupt or a zip bomb: it goes on after its array");
  require(unzCloseCurrentFile(archive) == UNZ_OK, "the entry is corrupt: its checksum is wrong");
  return tensor;
}

/// Unlike harmless() it adds no backslash, which parts folders on Windows.
std::string percent_encoded(std::string_view name) {
  std::string encoded;
  while (!name.empty()) {
    const size_t length = name[0] == '\\' ? 0 : printable_length(name);
    encoded += length > 0 ? name.substr(0, length) : text("%{:02X}", static_cast<unsigned char>(name[0]));
    name.remove_prefix(std::max<size_t>(length, 1));
  }
  return encoded;
}

/// A name that stays inside the folder that the archive is unpacked in.
std::string entry_name(const std::string& key) {
  std::string name = percent_encoded(key);
  for (size_t at = 0; (at = name.find("../", at)) != std::string::npos; ++at) {
    if (at == 0 || name[at - 1] == '/') name.replace(at, 2, "%2E%2E");
  }
  if (name.starts_with('/')) name.replace(0, 1, "%2F");
  if (name.find(":/") == 1) name.replace(1, 1, "%3A");  // A drive of Windows.
  name += kSuffix;
  require(name.size() <= kLongestName, "the name '{}...' is too long for an .npz, at {} bytes", name.substr(0, 60),
          key.size());
  return name;
}

void write_entry(zipFile archive, const std::string& name, std::string_view content) {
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
  concerning(path.string(), [&] {
    refuse_bomb(archive.get(), file.size());
    for_each_entry(archive.get(), [&](const Entry& entry) {
      tensors[entry.key] = concerning(text("'{}'", entry.key), [&] { return read_entry(archive.get(), entry); });
    });
  });
  return tensors;
}

void write_npz(const std::filesystem::path& path, const Tensors& tensors) {
  replace_file(path, [&](const std::filesystem::path& temporary) {
    const auto finish = [](zipFile archive) { return zipClose(archive, nullptr); };
    std::unique_ptr<void, decltype(finish)> archive(zipOpen64(temporary.c_str(), APPEND_STATUS_CREATE), finish);
    check_written(archive != nullptr);
    std::set<std::string> names;
    for (const auto& [key, tensor] : tensors) {
      const auto [name, is_new] = names.insert(entry_name(key));
      require(is_new, "two tensors would both be saved as '{}'", *name);
      write_entry(archive.get(), *name, encode_npy(tensor));
    }
    check_written(finish(archive.release()) == ZIP_OK);
    // minizip-ng does not report a failure of its last write, which is that of the record that ends the archive.
    constexpr size_t kEndRecord = 22;
    const std::string tail = InputFile(temporary).tail();
    check_written(tail.size() >= kEndRecord && tail.substr(tail.size() - kEndRecord).starts_with("PK\5\6"));
  });
}

}  // namespace thaw::io
