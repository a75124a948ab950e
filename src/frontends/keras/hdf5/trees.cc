#include "frontends/keras/hdf5/trees.h"

#include <algorithm>
#include <bit>
#include <map>

namespace thaw::keras::hdf5 {
namespace {

constexpr uint64_t kMostLevels = 16;

uint64_t log2_of(uint64_t value) { return std::bit_width(value | 1U) - 1; }
uint64_t bytes_to_hold(uint64_t value) { return log2_of(value) / 8 + 1; }

void walk_old_node(Reader& reader, Address node, uint64_t key_bytes, uint64_t levels_left,
                   const std::function<void(Fields, Address)>& visit) {
  const uint64_t head_bytes = 8 + 2 * reader.widths().address;
  Fields head = reader.at(node, head_bytes);
  const uint64_t level = head.signature("TREE").skip(1).number(1);
  const uint64_t count = head.number(2);
  expect(level < levels_left, "a B-tree");
  Fields entries = reader.at(node + head_bytes, count * (key_bytes + reader.widths().address));
  for (uint64_t i = 0; i < count; ++i) {
    Fields key = entries.record(key_bytes);
    if (level == 0) {
      visit(std::move(key), entries.address());
    } else {
      walk_old_node(reader, entries.address(), key_bytes, level, visit);
    }
  }
}

class NewTree {
 public:
  NewTree(Reader& reader, uint64_t node_bytes, uint64_t record_bytes, uint64_t depth)
      : reader_(reader), record_bytes_(record_bytes) {
    constexpr uint64_t kOverhead = 10;
    expect(record_bytes > 0 && node_bytes > kOverhead && depth < kMostLevels, "a B-tree");
    // The counts in a pointer are as wide as the most records that could lie below it.
    uint64_t most_below = (node_bytes - kOverhead) / record_bytes;
    count_bytes_ = bytes_to_hold(most_below);
    for (uint64_t level = 1; level <= depth; ++level) {
      total_bytes_.push_back(level > 1 ? bytes_to_hold(most_below) : 0);
      const uint64_t pointer = pointer_bytes(level);
      const uint64_t most_here = (node_bytes - std::min(node_bytes, kOverhead + pointer)) / (record_bytes + pointer);
      most_below = (most_here + 1) * most_below + most_here;
    }
  }

  void walk(Address node, uint64_t level, uint64_t count, const std::function<void(Fields)>& visit) const {
    const uint64_t children = level > 0 ? count + 1 : 0;
    Fields fields = reader_.at(node, 6 + count * record_bytes_ + children * pointer_bytes(level));
    fields.signature(level > 0 ? "BTIN" : "BTLF").skip(2);
    for (uint64_t i = 0; i < count; ++i) visit(fields.record(record_bytes_));
    for (uint64_t i = 0; i < children; ++i) {
      const Address child = fields.address();
      walk(child, level - 1, fields.number(count_bytes_), visit);
      fields.skip(total_bytes_[level]);
    }
  }

 private:
  uint64_t pointer_bytes(uint64_t level) const { return reader_.widths().address + count_bytes_ + total_bytes_[level]; }

  Reader& reader_;
  uint64_t record_bytes_;
  uint64_t count_bytes_ = 0;
  /// By level.
  std::vector<uint64_t> total_bytes_{0};
};

/// A table of blocks, whose first two rows have the starting size and each later row twice that of the one before.
/// A block that would be too large is such a table itself.
class FractalHeap {
 public:
  FractalHeap(Reader& reader, Address header) : reader_(reader) {
    constexpr uint64_t kLongestHeader = 160;
    const Widths& widths = reader.widths();
    Fields fields = reader.at_most(header, kLongestHeader);
    id_bytes_ = fields.signature("FRHP").skip(1).number(2);
    expect(fields.number(2) == 0, "a heap, which has filters");
    const uint64_t largest_object = fields.skip(1).number(4);
    const Address huge_index = fields.skip(widths.length).address();
    width_ = fields.skip(9 * widths.length + widths.address).number(2);
    first_block_ = fields.length();
    largest_block_ = fields.length();
    offset_bytes_ = (fields.number(2) + 7) / 8;
    length_bytes_ = std::min((log2_of(largest_block_) + 7) / 8, bytes_to_hold(largest_object));
    root_ = fields.skip(2).address();
    has_table_ = fields.number(2) > 0;
    expect(std::has_single_bit(width_) && std::has_single_bit(first_block_) && first_block_ <= largest_block_ &&
               largest_block_ < uint64_t{1} << 32U && offset_bytes_ <= 6,
           "a heap");
    if (huge_index == kNoAddress || has_direct_huge_ids()) return;
    walk_new_tree(reader, huge_index, [&](Fields record) {
      const Extent extent{record.address(), record.length()};
      huge_objects_[record.length()] = extent;
    });
  }

  Fields object(Fields& id) const {
    enum : std::uint8_t { kManaged, kHuge, kTiny };
    const uint64_t first = id.number(1);
    if (first >> 4U == kTiny) return id.record((first & 0xFU) + 1);
    if (first >> 4U == kManaged) {
      const Address address = locate(id.number(offset_bytes_));
      return reader_.at(address, id.number(length_bytes_));
    }
    expect(first >> 4U == kHuge, "a heap");
    if (has_direct_huge_ids()) {
      const Address address = id.address();
      return reader_.at(address, id.length());
    }
    const auto found = huge_objects_.find(id.number(std::min<uint64_t>(id_bytes_ - 1, 8)));
    expect(found != huge_objects_.end(), "a heap");
    return reader_.at(found->second.address, found->second.size);
  }

 private:
  struct Extent {
    Address address;
    uint64_t size;
  };

  bool has_direct_huge_ids() const { return id_bytes_ > reader_.widths().address + reader_.widths().length; }

  Address locate(uint64_t offset) const {
    const uint64_t address_bytes = reader_.widths().address;
    Address block = root_;
    for (bool is_table = has_table_; is_table;) {
      const uint64_t row = std::bit_width(offset / (first_block_ * width_));
      const uint64_t block_size = first_block_ << (std::max<uint64_t>(row, 1) - 1);
      const uint64_t column = offset / block_size - (row > 0 ? width_ : 0);
      reader_.at(block, 4).signature("FHIB");
      const Address entries = block + 5 + address_bytes + offset_bytes_;
      block = reader_.at(entries + (row * width_ + column) * address_bytes, address_bytes).address();
      offset %= block_size;
      is_table = block_size > largest_block_;
    }
    reader_.at(block, 4).signature("FHDB");
    return block + offset;
  }

  Reader& reader_;
  uint64_t id_bytes_ = 0;
  uint64_t width_ = 0;
  uint64_t first_block_ = 0;
  uint64_t largest_block_ = 0;
  uint64_t offset_bytes_ = 0;
  uint64_t length_bytes_ = 0;
  Address root_ = kNoAddress;
  bool has_table_ = false;
  std::map<uint64_t, Extent> huge_objects_;
};

}  // namespace

void walk_old_tree(Reader& reader, Address root, uint64_t key_bytes,
                   const std::function<void(Fields, Address)>& visit) {
  walk_old_node(reader, root, key_bytes, kMostLevels, visit);
}

void walk_new_tree(Reader& reader, Address header, const std::function<void(Fields)>& visit) {
  Fields fields = reader.at(header, 18 + reader.widths().address);
  const uint64_t node_bytes = fields.signature("BTHD").skip(2).number(4);
  const uint64_t record_bytes = fields.number(2);
  const uint64_t depth = fields.number(2);
  const Address root = fields.skip(2).address();
  if (root != kNoAddress) NewTree(reader, node_bytes, record_bytes, depth).walk(root, depth, fields.number(2), visit);
}

std::vector<Fields> heap_messages(Reader& reader, Address heap, Address index, uint64_t id_offset) {
  std::vector<Fields> messages;
  if (heap == kNoAddress) return messages;
  const FractalHeap objects(reader, heap);
  walk_new_tree(reader, index, [&](Fields record) { messages.push_back(objects.object(record.skip(id_offset))); });
  return messages;
}

}  // namespace thaw::keras::hdf5
