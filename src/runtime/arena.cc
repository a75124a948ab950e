#include "runtime/arena.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>

#include "core/tensor.h"

namespace thaw::runtime {
namespace {

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

/// Placing by size takes quadratic time, so only this many blocks are.
constexpr size_t kMostPlacedBySize = 1024;

size_t end_of(size_t offset, size_t bytes) {
  size_t end = 0;
  require(!__builtin_add_overflow(offset, bytes, &end), "the model's tensors are too large");
  return end;
}

/// Gives each block, the largest first, the lowest place that is free for its whole life.
void place_by_size(std::span<const Lifetime> blocks, std::span<const size_t> largest_first, Offsets& offsets) {
  std::multimap<size_t, const Lifetime*> placed;
  for (const size_t index : largest_first) {
    const Lifetime& block = blocks[index];
    size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (other->last < block.first || block.last < other->first) continue;
      if (end_of(offset, block.bytes) <= start) break;
      offset = std::max(offset, start + aligned(other->bytes));
    }
    placed.emplace(offset, &block);
    offsets.of_block[index] = offset;
    offsets.arena_bytes = std::max(offsets.arena_bytes, end_of(offset, aligned(block.bytes)));
  }
}

/// Blocks are taken and given back in the order of the run.
class ArenaLayout {
 public:
  /// The offset of an aligned block: the smallest gap that fits, or else the end.
  size_t take(size_t bytes);
  void give_back(size_t offset, size_t bytes);
  size_t size() const { return size_; }

 private:
  void add_gap(size_t offset, size_t bytes);
  void remove_gap(size_t offset, size_t bytes);

  size_t size_ = 0;
  std::map<size_t, size_t> gaps_;                     // Offset to size.
  std::set<std::pair<size_t, size_t>> gaps_by_size_;  // Size and offset.
};

void ArenaLayout::add_gap(size_t offset, size_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(offset, bytes);
  gaps_by_size_.emplace(bytes, offset);
}

void ArenaLayout::remove_gap(size_t offset, size_t bytes) {
  gaps_.erase(offset);
  gaps_by_size_.erase({bytes, offset});
}

size_t ArenaLayout::take(size_t bytes) {
  bytes = aligned(bytes);
  if (bytes == 0) return 0;
  if (const auto fit = gaps_by_size_.lower_bound({bytes, 0}); fit != gaps_by_size_.end()) {
    const auto [size, offset] = *fit;
    remove_gap(offset, size);
    add_gap(offset + bytes, size - bytes);
    return offset;
  }
  size_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    remove_gap(offset, size_ - offset);
  }
  size_ = end_of(offset, bytes);
  return offset;
}

void ArenaLayout::give_back(size_t offset, size_t bytes) {
  bytes = aligned(bytes);
  if (bytes == 0) return;
  if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
    bytes += next->second;
    remove_gap(next->first, next->second);
  }
  if (const auto after = gaps_.lower_bound(offset); after != gaps_.begin()) {
    const auto [start, size] = *std::prev(after);
    if (start + size == offset) {
      remove_gap(start, size);
      offset = start;
      bytes += size;
    }
  }
  add_gap(offset, bytes);
}

/// Places blocks above all earlier ones, in the order of the run.
void place_in_order(std::span<const Lifetime> blocks, std::span<const size_t> indices, Offsets& offsets) {
  const size_t base = offsets.arena_bytes;
  ArenaLayout layout;
  std::multimap<size_t, size_t> by_last_step;
  for (const size_t index : indices) {
    while (!by_last_step.empty() && by_last_step.begin()->first < blocks[index].first) {
      const size_t done = by_last_step.extract(by_last_step.begin()).mapped();
      layout.give_back(offsets.of_block[done] - base, blocks[done].bytes);
    }
    offsets.of_block[index] = base + layout.take(blocks[index].bytes);
    by_last_step.emplace(blocks[index].last, index);
  }
  offsets.arena_bytes = end_of(base, layout.size());
}

}  // namespace

Offsets lay_out(std::span<const Lifetime> blocks) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return blocks[index].bytes; });
  const size_t large = std::min(order.size(), kMostPlacedBySize);
  const std::span small = std::span(order).subspan(large);
  std::ranges::sort(small);

  Offsets offsets{std::vector<size_t>(blocks.size())};
  place_by_size(blocks, std::span(order).first(large), offsets);
  place_in_order(blocks, small, offsets);
  return offsets;
}

}  // namespace thaw::runtime
