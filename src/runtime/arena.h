#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

namespace thaw::runtime {

/// Decides where buffers lie in one block of memory. Blocks are taken and given back in the order of the run.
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

/// A block that is in use from step `first` to step `last`, both included.
struct Lifetime {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct Offsets {
  std::vector<size_t> of_block;
  size_t arena_bytes = 0;
};

/// Places blocks whose lifetimes are all known, which leaves fewer gaps than ArenaLayout alone. They must be in the
/// order of their first steps.
Offsets lay_out(std::span<const Lifetime> blocks);

/// Memory that grows on demand, and loses its content when it does.
class Buffer {
 public:
  std::byte* at_least(size_t bytes);

 private:
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

}  // namespace thaw::runtime
