#include "tensorflow/formats/sorted_table.h"

#include <snappy.h>

#include "io/byte_reader.h"
#include "tensorflow/formats/checksum.h"

namespace thaw::tf {
namespace {

constexpr std::uint64_t kFooterSize = 48;
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
/// After each block: a byte that tells its compression, and a checksum.
constexpr std::uint64_t kTrailerSize = 5;
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;

/// Each entry's key is told as how much it shares with the one before. A list of restart points, for searching, ends
/// the block.
SortedTable::Entries parse_block(std::string_view block) {
  require(block.size() >= 4, "a block is too short");
  const std::uint64_t restarts = io::ByteReader(block.substr(block.size() - 4)).fixed<std::uint32_t>();
  require(restarts < block.size() / 4, "a block is too short");
  io::ByteReader reader(block.substr(0, block.size() - 4 * (restarts + 1)));
  SortedTable::Entries entries;
  std::string key;
  while (!reader.rest().empty()) {
    const std::uint64_t shared = reader.varint();
    const std::uint64_t own = reader.varint();
    const std::uint64_t value_size = reader.varint();
    require(shared <= key.size(), "a key is malformed");
    key.erase(shared).append(reader.take(own));
    entries.emplace_hint(entries.end(), key, reader.take(value_size));
  }
  return entries;
}

SortedTable::Entries unpack_block(std::string_view stored) {
  const std::string_view content = stored.substr(0, stored.size() - kTrailerSize);
  io::ByteReader trailer(stored.substr(content.size()));
  const auto compression = trailer.fixed<char>();
  require(trailer.fixed<std::uint32_t>() == Checksum().add(stored.substr(0, content.size() + 1)).masked(),
          "a checksum is wrong");
  if (compression == kUncompressed) return parse_block(content);
  std::string plain;
  require(compression == kSnappy && snappy::IsValidCompressedBuffer(content.data(), content.size()) &&
              snappy::Uncompress(content.data(), content.size(), &plain),
          "a block cannot be decompressed");
  return parse_block(plain);
}

}  // namespace

SortedTable::SortedTable(const std::filesystem::path& path) : file_(path) {
  io::refuse_failed_download(path, file_.head());
  const std::string footer = file_.size() < kFooterSize ? "" : file_.read(file_.size() - kFooterSize, kFooterSize);
  require(footer.ends_with(kMagic), "{}: the file is truncated, or is not a checkpoint", path.string());
  // The footer opens with two varints that we do not need.
  std::string_view handle = footer;
  for (int ends = 0; ends < 2 && !handle.empty(); handle.remove_prefix(1)) {
    if (static_cast<std::uint8_t>(handle[0]) < 0x80) ++ends;
  }
  index_ = read_block(handle);
}

SortedTable::Entries SortedTable::read_block(std::string_view handle) const {
  try {
    io::ByteReader reader(handle);
    const std::uint64_t offset = reader.varint();
    const std::uint64_t size = reader.varint();
    require(size <= file_.size() - kFooterSize && offset <= file_.size() - kFooterSize - size,
            "a block lies beyond its end");
    return unpack_block(file_.read(offset, size + kTrailerSize));
  } catch (const Error& error) {
    fail("{}: the file is corrupt: {}", path().string(), error.what());
  }
}

std::optional<std::string> SortedTable::find(const std::string& key) const {
  const auto block = index_.lower_bound(key);
  if (block == index_.end()) return std::nullopt;
  auto entry = read_block(block->second).extract(key);
  if (entry.empty()) return std::nullopt;
  return std::move(entry.mapped());
}

SortedTable::Entries SortedTable::read_all() const {
  Entries entries;
  for (const auto& [last_key, handle] : index_) entries.merge(read_block(handle));
  return entries;
}

}  // namespace thaw::tf
