#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace thaw::runtime {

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

/// Decides where blocks lie in one piece of memory. They must be in the order of their first steps.
Offsets lay_out(std::span<const Lifetime> blocks);

}  // namespace thaw::runtime
