#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "core/spending.h"

namespace thaw {

/// count_work for an inner loop, where a call at each step would slow it down. It reports in batches.
class WorkMeter {
 public:
  void count(std::int64_t operations = 1) {
    pending_ += operations;
    if (pending_ >= kBatch) [[unlikely]]
      count_work(std::exchange(pending_, 0));
  }

  /// An order that counts each comparison, so that a standard algorithm can be stopped halfway.
  template <class Less>
  auto counting(Less less) {
    return [this, less](const auto& a, const auto& b) {
      count();
      return less(a, b);
    };
  }

 private:
  static constexpr std::int64_t kBatch = 4096;

  std::int64_t pending_ = 0;
};

/// The work of comparing or hashing one element.
template <class T>
std::int64_t work_to_read([[maybe_unused]] const T& element) {
  if constexpr (std::is_same_v<T, std::string>) {
    return 1 + std::ssize(element) / 8;
  } else {
    return 1;
  }
}

/// The steps of a binary search among this many entries.
inline std::int64_t search_steps(std::uint64_t entries) { return 1 + std::bit_width(entries); }

}  // namespace thaw
