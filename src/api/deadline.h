#pragma once

#include <algorithm>
#include <chrono>

namespace thaw {

inline std::chrono::steady_clock::time_point deadline_after(double seconds) {
  constexpr double kMostSeconds = 1e9;  // Ten times as many would overflow the clock.
  const std::chrono::duration<double> allowed(std::min(seconds, kMostSeconds));
  return std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(allowed);
}

}  // namespace thaw
