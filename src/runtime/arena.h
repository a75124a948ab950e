#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>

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

/// Memory that grows on demand, and loses its content when it does.
class Buffer {
 public:
  std::byte* at_least(size_t bytes);

 private:
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

}  // namespace thaw::runtime
