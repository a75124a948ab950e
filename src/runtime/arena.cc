#include "runtime/arena.h"

#include <iterator>

#include "core/tensor.h"

namespace thaw::runtime {
namespace {

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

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
  require(!__builtin_add_overflow(offset, bytes, &size_), "the model's tensors are too large");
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

std::byte* Buffer::at_least(size_t bytes) {
  if (bytes > size_ || !memory_) {
    memory_.reset();  // First, so that the old and the new never exist together.
    size_ = 0;
    memory_ = allocate_bytes(bytes);
    size_ = bytes;
  }
  return static_cast<std::byte*>(memory_.get());
}

}  // namespace thaw::runtime
