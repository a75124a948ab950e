#include "frontends/keras/hdf5/chunk_index.h"

#include <algorithm>
#include <bit>
#include <map>

#include "frontends/keras/hdf5/trees.h"

namespace thaw::keras::hdf5 {
namespace {

using Finder = std::function<Chunk(const Ints&)>;
using Chunks = std::map<Ints, Chunk>;

constexpr std::string_view kPart = "an index of chunks";
constexpr uint64_t kChecksumBytes = 4;

Finder finder_of(Chunks chunks) {
  return [chunks = std::move(chunks)](const Ints& position) {
    const auto found = chunks.find(position);
    return found == chunks.end() ? Chunk() : found->second;
  };
}

/// An entry is an address, and only if there are filters also a size and a mask.
Chunk chunk_of(Fields entry, uint64_t chunk_bytes) {
  const Address address = entry.address();
  if (entry.left() == 0) return {address, chunk_bytes};
  return {address, entry.number(entry.left() - 4), entry.number(4)};
}

Finder old_tree(Reader& reader, Address root, const Shape& chunk_shape) {
  Chunks chunks;
  walk_old_tree(reader, root, 16 + 8 * chunk_shape.size(), [&](Fields key, Address address) {
    const Chunk chunk{address, key.number(4), key.number(4)};
    Ints position;
    for (const int64_t size : chunk_shape) position.push_back(static_cast<int64_t>(key.number(8) / size));
    chunks[position] = chunk;
  });
  return finder_of(std::move(chunks));
}

Finder new_tree(Reader& reader, Address header, size_t rank, uint64_t chunk_bytes) {
  Chunks chunks;
  walk_new_tree(reader, header, [&](Fields record) {
    const Chunk chunk = chunk_of(record.record(record.left() - 8 * rank), chunk_bytes);
    Ints position(rank);
    for (int64_t& place : position) place = static_cast<int64_t>(record.number(8));
    chunks[position] = chunk;
  });
  return finder_of(std::move(chunks));
}

/// A run of entries. A long one is split into pages that each end in a checksum, and follow the block's own checksum.
struct Entries {
  uint64_t entry_bytes = 0;
  uint64_t page_entries = 0;

  void set_page_bits(uint64_t bits) {
    expect(bits < 32, kPart);
    page_entries = uint64_t{1} << bits;
  }
  /// Of the map that says which pages are in use.
  uint64_t bitmap_bytes(uint64_t count) const {
    return count > page_entries ? ((count + page_entries - 1) / page_entries + 7) / 8 : 0;
  }
  Fields read(Reader& reader, Address start, uint64_t count, uint64_t index) const {
    const uint64_t checksums = count > page_entries ? 1 + index / page_entries : 0;
    return reader.at(start + index * entry_bytes + checksums * kChecksumBytes, entry_bytes);
  }
};

using Array = std::function<Fields(uint64_t)>;

Array fixed_array(Reader& reader, Address header) {
  Fields fields = reader.at(header, 8 + reader.widths().length + reader.widths().address);
  Entries entries{fields.signature("FAHD").skip(2).number(1)};
  entries.set_page_bits(fields.number(1));
  const uint64_t count = fields.length();
  const Address block = fields.address();
  reader.at(block, 4).signature("FADB");
  const Address start = block + 6 + reader.widths().address + entries.bitmap_bytes(count);
  return [=, &reader](uint64_t index) {
    expect(index < count, kPart);
    return entries.read(reader, start, count, index);
  };
}

/// A few entries lie in the index block. The rest lie in data blocks, in tiers that each hold twice as many as the one
/// before. The index block points to the data blocks of the first tiers, and to a super block for each other tier.
Array extensible_array(Reader& reader, Address header) {
  const uint64_t address_bytes = reader.widths().address;
  Fields fields = reader.at(header, 12 + 6 * reader.widths().length + address_bytes);
  Entries entries{fields.signature("EAHD").skip(2).number(1)};
  const uint64_t block_head = 6 + address_bytes + (fields.number(1) + 7) / 8;
  const uint64_t direct_entries = fields.number(1);
  const uint64_t least_entries = fields.number(1);
  const uint64_t least_blocks = fields.number(1);
  entries.set_page_bits(fields.number(1));
  const Address index_block = fields.skip(6 * reader.widths().length).address();
  expect(least_entries > 0 && std::has_single_bit(least_blocks), kPart);
  reader.at(index_block, 4).signature("EAIB");
  const Address first_entry = index_block + 6 + address_bytes;
  const Address pointers = first_entry + direct_entries * entries.entry_bytes;
  const uint64_t direct_tiers = uint64_t{2} * std::countr_zero(least_blocks);

  return [=, &reader](uint64_t index) {
    if (index < direct_entries) return reader.at(first_entry + index * entries.entry_bytes, entries.entry_bytes);
    const auto pointer = [&](Address list, uint64_t place, std::string_view signature) {
      const Address target = reader.at(list + place * address_bytes, address_bytes).address();
      reader.at(target, 4).signature(signature);
      return target;
    };
    index -= direct_entries;
    const uint64_t tier = std::bit_width(index / least_entries + 1) - 1;
    index -= ((uint64_t{1} << tier) - 1) * least_entries;
    const uint64_t block_entries = least_entries << ((tier + 1) / 2);
    uint64_t place = index / block_entries;
    Address list = pointers;
    if (tier < direct_tiers) {
      for (uint64_t earlier = 0; earlier < tier; ++earlier) place += uint64_t{1} << (earlier / 2);
    } else {
      list = pointer(pointers, 2 * (least_blocks - 1) + tier - direct_tiers, "EASB") + block_head +
             (entries.bitmap_bytes(block_entries) << (tier / 2));
    }
    return entries.read(reader, pointer(list, place, "EADB") + block_head, block_entries, index % block_entries);
  };
}

/// Arrays number the chunks of the largest shape that the dataset may take, with an unlimited axis first.
Ints array_strides(const Dataspace& space, const Shape& chunk_shape) {
  Shape grid;
  for (size_t axis = 0; axis < chunk_shape.size(); ++axis)
    grid.push_back(space.most[axis] < 0 ? 1 : ceil_div(space.most[axis], chunk_shape[axis]));
  const int64_t count = element_count(grid);
  Ints strides = strides_of(grid);
  if (const auto unlimited = std::ranges::find(space.most, -1); unlimited != space.most.end())
    strides[unlimited - space.most.begin()] = count;
  return strides;
}

uint64_t number_of(const Ints& position, const Ints& strides) {
  uint64_t number = 0;
  for (size_t axis = 0; axis < position.size(); ++axis) number += static_cast<uint64_t>(position[axis]) * strides[axis];
  expect(number <= kMostElements, kPart);
  return number;
}

}  // namespace

ChunkIndex::ChunkIndex(Reader& reader, uint64_t version, Fields layout, const Dataspace& space) {
  enum : std::uint8_t { kPlainEdges = 1, kFilteredSingle = 2 };
  enum : std::uint8_t { kSingle = 1, kImplicit, kFixedArray, kExtensibleArray, kNewTree };
  const bool is_old = version == 3;
  const uint64_t flags = is_old ? 0 : layout.number(1);
  has_plain_edges = (flags & kPlainEdges) != 0;
  // The last size is that of an element.
  chunk_shape.resize(layout.number(1));
  expect(chunk_shape.size() == space.shape.size() + 1 && !space.shape.empty(), kPart);
  const Address old_root = is_old ? layout.address() : kNoAddress;
  const uint64_t size_bytes = is_old ? 4 : layout.number(1);
  for (int64_t& size : chunk_shape) {
    size = static_cast<int64_t>(layout.number(size_bytes));
    expect(size > 0 && size <= kMostElements, kPart);
  }
  const uint64_t bytes = chunk_bytes = element_count(chunk_shape);
  chunk_shape.pop_back();

  const uint64_t kind = is_old ? 0 : layout.number(1);
  if (is_old) {
    require(old_root != kNoAddress, "its data was never written");
    find = old_tree(reader, old_root, chunk_shape);
  } else if (kind == kNewTree) {
    find = new_tree(reader, layout.skip(6).address(), chunk_shape.size(), bytes);
  } else if (kind == kSingle) {
    Chunk chunk = flags & kFilteredSingle ? Chunk{0, layout.length(), layout.number(4)} : Chunk{0, bytes};
    chunk.address = layout.address();
    find = finder_of({{Ints(chunk_shape.size()), chunk}});
  } else if (kind == kImplicit) {
    find = [bytes, start = layout.address(), strides = array_strides(space, chunk_shape)](const Ints& position) {
      return Chunk{start + number_of(position, strides) * bytes, bytes};
    };
  } else {
    expect(kind == kFixedArray || kind == kExtensibleArray, kPart);
    const Array array = kind == kFixedArray ? fixed_array(reader, layout.skip(1).address())
                                            : extensible_array(reader, layout.skip(5).address());
    find = [bytes, array, strides = array_strides(space, chunk_shape)](const Ints& position) {
      return chunk_of(array(number_of(position, strides)), bytes);
    };
  }
}

}  // namespace thaw::keras::hdf5
