#pragma once

#include <memory>
#include <vector>

#include "core/tensor.h"

namespace thaw::cpu {

/// Takes memory from allocate_bytes, and keeps its owner in the cache line before it.
template <class T>
struct CountingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name
  using Owner = std::shared_ptr<void>;

  CountingAllocator() = default;
  template <class Other>
  CountingAllocator(const CountingAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    Owner block = allocate_bytes(kAlignment + count * sizeof(T));
    auto* start = static_cast<std::byte*>(block.get());
    std::construct_at(reinterpret_cast<Owner*>(start), std::move(block));
    return reinterpret_cast<T*>(start + kAlignment);
  }

  void deallocate(T* items, size_t /*count*/) {
    auto* kept = reinterpret_cast<Owner*>(reinterpret_cast<std::byte*>(items) - kAlignment);
    const Owner last = std::move(*kept);
    std::destroy_at(kept);
  }

  bool operator==(const CountingAllocator&) const = default;
};

/// A vector that counts against the limit on memory, for what grows with a tensor: an entry for each pixel or tap.
template <class T>
using Table = std::vector<T, CountingAllocator<T>>;

}  // namespace thaw::cpu
