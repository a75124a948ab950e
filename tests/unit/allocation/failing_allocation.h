#pragma once

#include <cstdint>

namespace thaw {

/// While it lives, one allocation fails, on whichever thread: the one that has `earlier` others before it. All of
/// operator new counts, and thaw's own calls for the memory of tensors.
class FailingAllocation {
 public:
  explicit FailingAllocation(std::int64_t earlier);
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation();

  /// Whether the last one to live got as far as its allocation.
  static bool has_failed();
};

}  // namespace thaw
