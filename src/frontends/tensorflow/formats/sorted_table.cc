#include "frontends/tensorflow/formats/sorted_table.h"

#include <snappy.h>

#include "core/concerning.h"
#include "frontends/tensorflow/formats/checksum.h"
#include "frontends/tensorflow/formats/foreign.h"
#include "io/byte_reader.h"

namespace thaw::tf {
namespace {

constexpr std::uint64_t kFooterSize = 48;
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
/// After each block: a byte that tells its compression, and a checksum.
constexpr std::uint64_t kTrailerSize = 5;
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;
/// TensorFlow stores every 16th key whole, so all keys together are at most 16 times as long as their block.
constexpr std::uint64_t kMostGrowthOfKeys = 32;

struct Handle {
  explicit Handle(std::string_view bytes) {
    io::ByteReader reader(bytes);
    offset = reader.varint();
    size = reader.varint();
  }

  std::uint64_t offset;
  std::uint64_t size;
};

/// Each entry's key is told as how much it shares with the one before. A list of restart points, for searching, ends
/// the block.
SortedTable::Entries parse_block(std::string_view block) {
  require(block.size() >= 4, "a block is too short");
  const std::uint64_t restarts = io::ByteReader(block.substr(block.size() - 4)).fixed<std::uint32_t>();
  require(restarts < block.size() / 4, "a block is too short");
  io::ByteReader reader(block.substr(0, block.size() - 4 * (restarts + 1)));
  SortedTable::Entries entries;
  std::string key;
  std::uint64_t key_bytes = 0;
  while (!reader.rest().empty()) {
    const std::uint64_t shared = reader.varint();
    const std::uint64_t own = reader.varint();
    const std::uint64_t value_size = reader.varint();
    require(shared <= key.size(), "a key is malformed");
    key.erase(shared).append(reader.take(own));
    key_bytes += key.size();
    require(key_bytes <= kMostGrowthOfKeys * block.size(), "the keys are too long");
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
  // The check comes first, since Uncompress allocates whatever length the block claims.
  std::string plain;
  require(compression == kSnappy && snappy::IsValidCompressedBuffer(content.data(), content.size()) &&
              snappy::Uncompress(content.data(), content.size(), &plain),
          "a block cannot be decompressed");
  return parse_block(plain);
}

/// If blocks could share bytes, a small file could take any time to read.
void check_order(const SortedTable::Entries& index) {
  std::uint64_t end = 0;
  for (const auto& entry : index) {
    const Handle block(entry.second);
    require(block.offset >= end && block.size < UINT64_MAX - block.offset, "its blocks overlap");
    end = block.offset + block.size + 1;
  }
}

}  // namespace

bool SortedTable::ends_like_one(std::string_view tail) { return tail.size() >= kFooterSize && tail.ends_with(kMagic); }

SortedTable::SortedTable(const std::filesystem::path& path) : file_(path) {
  const std::string tail = file_.tail();
  if (!ends_like_one(tail)) {
    concerning(path.string(), [&] { refuse_foreign_file(file_.head(), tail); });
    fail("{}: the file is truncated, or is not a checkpoint", path.string());
  }
  // The footer opens with two varints that we do not need.
  std::string_view handle = std::string_view(tail).substr(tail.size() - kFooterSize);
  for (int ends = 0; ends < 2 && !handle.empty(); handle.remove_prefix(1)) {
    if (static_cast<std::uint8_t>(handle[0]) < 0x80) ++ends;
  }
  index_ = read_block(handle);
  concerning(text("{}: the file is corrupt", path.string()), [&] { check_order(index_); });
}

SortedTable::Entries SortedTable::read_block(std::string_view handle) const {
  return concerning(text("{}: the file is corrupt", path().string()), [&] {
    const auto [offset, size] = Handle(handle);
    require(size <= file_.size() - kFooterSize && offset <= file_.size() - kFooterSize - size,
            "a block lies beyond its end");
    return unpack_block(file_.read(offset, size + kTrailerSize));
  });
}

std::optional<std::string> SortedTable::find(const std::string& key) const {
  const auto block = index_.lower_bound(key);
  if (block == index_.end()) return std::nullopt;
  constexpr size_t kFewEntries = 16;
  auto crowded = crowded_.find(block->second);
  if (crowded == crowded_.end()) {
    Entries entries = read_block(block->second);
    if (entries.size() <= kFewEntries)
      return entries.contains(key) ? std::optional(std::move(entries[key])) : std::nullopt;
    crowded = crowded_.emplace(block->second, std::move(entries)).first;
  }
  return crowded->second.contains(key) ? std::optional(crowded->second.at(key)) : std::nullopt;
}

SortedTable::Entries SortedTable::read_all() const {
  Entries entries;
  for (const auto& [last_key, handle] : index_) entries.merge(read_block(handle));
  return entries;
}

}  // namespace thaw::tf
