#include "frontends/keras/formats/zip.h"

#include <zlib.h>

#include <algorithm>

#include "io/byte_reader.h"

namespace thaw::keras {
namespace {

using io::ByteReader;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr std::string_view kDamaged = "the zip archive is truncated or damaged. Fetch it again.";
/// A field with this value is given in 64 bits elsewhere.
constexpr uint32_t kWide = 0xFFFFFFFF;

struct Directory {
  uint64_t entries = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
};

Directory find_directory(const Bytes& archive) {
  constexpr uint64_t kLongestEnd = 0x10000 + 64;
  constexpr size_t kLocatorBytes = 20;
  const std::string tail = archive.peek(archive.size() - std::min(archive.size(), kLongestEnd), kLongestEnd);
  const size_t end = tail.rfind("PK\5\6");
  require(end != std::string::npos, "{}", kDamaged);
  if (end >= kLocatorBytes && tail.compare(end - kLocatorBytes, 4, "PK\6\7") == 0) {
    ByteReader locator(std::string_view(tail).substr(end - kLocatorBytes + 8));
    const std::string record = archive.read(locator.fixed<uint64_t>(), 56);
    require(record.starts_with("PK\6\6"), "{}", kDamaged);
    ByteReader fields(std::string_view(record).substr(32));
    return {fields.fixed<uint64_t>(), fields.fixed<uint64_t>(), fields.fixed<uint64_t>()};
  }
  ByteReader fields(std::string_view(tail).substr(end));
  fields.take(10);
  return {fields.fixed<uint16_t>(), fields.fixed<uint32_t>(), fields.fixed<uint32_t>()};
}

void read_wide_fields(std::string_view extras, ZipMember& member) {
  constexpr uint16_t kZip64 = 1;
  for (ByteReader reader(extras); reader.rest().size() >= 4;) {
    const auto kind = reader.fixed<uint16_t>();
    ByteReader extra(reader.take(reader.fixed<uint16_t>()));
    for (uint64_t* field : {&member.size, &member.packed_size, &member.header_offset}) {
      if (kind == kZip64 && *field == kWide) *field = extra.fixed<uint64_t>();
    }
  }
}

}  // namespace

Bytes ZipMember::content() const {
  constexpr uint64_t kHeaderBytes = 30;
  constexpr uint64_t kMostCheckedBytes = 1U << 20U;
  require(!is_encrypted, ErrorKind::Unsupported, "the zip archive is encrypted. Unpack it first.");
  require(method == 0 || method == Z_DEFLATED, ErrorKind::Unsupported,
          "only stored and deflated members of a zip archive are supported. Unpack it first.");
  const std::string header = archive.read(header_offset, kHeaderBytes);
  require(header.starts_with("PK\3\4"), "{}", kDamaged);
  ByteReader lengths(std::string_view(header).substr(kHeaderBytes - 4));
  const uint64_t name_length = lengths.fixed<uint16_t>();
  Bytes packed = archive.part(header_offset + kHeaderBytes + name_length + lengths.fixed<uint16_t>(), packed_size);
  if (method == 0 && packed_size > kMostCheckedBytes) return packed;

  require(size <= most_unpacked(packed_size), "this looks like a zip bomb: {} bytes would unpack to {}", packed_size,
          size);
  std::string whole = method == 0 ? packed.all() : inflated(packed, size, Framing::Raw);
  require(crc32_z(0, reinterpret_cast<const Bytef*>(whole.data()), whole.size()) == checksum,
          "the zip archive is damaged: a checksum is wrong. Fetch it again.");
  return Bytes::owning(std::move(whole));
}

std::map<std::string, ZipMember> read_zip_directory(const Bytes& archive) {
  constexpr uint64_t kMostEntries = 100'000;
  const Directory directory = find_directory(archive);
  require(directory.entries <= kMostEntries, "this looks like a zip bomb: it has over {} entries", kMostEntries);
  const std::string entries = archive.read(directory.offset, directory.size);
  ByteReader reader(entries);
  std::map<std::string, ZipMember> members;
  for (uint64_t i = 0; i < directory.entries; ++i) {
    require(reader.take(8).starts_with("PK\1\2"), "{}", kDamaged);
    ZipMember member{archive};
    member.is_encrypted = (reader.fixed<uint16_t>() & 1U) != 0;
    member.method = reader.fixed<uint16_t>();
    reader.take(4);  // The date.
    member.checksum = reader.fixed<uint32_t>();
    member.packed_size = reader.fixed<uint32_t>();
    member.size = reader.fixed<uint32_t>();
    const auto name_length = reader.fixed<uint16_t>();
    const auto extras_length = reader.fixed<uint16_t>();
    const auto comment_length = reader.fixed<uint16_t>();
    reader.take(8);  // The disk and the attributes.
    member.header_offset = reader.fixed<uint32_t>();
    std::string name(reader.take(name_length));
    read_wide_fields(reader.take(extras_length), member);
    reader.take(comment_length);
    std::ranges::replace(name, '\\', '/');
    members.insert_or_assign(std::move(name), std::move(member));
  }
  return members;
}

}  // namespace thaw::keras
