#include "backends/fusion/windows.h"

#include <array>

#include "ops/window.h"

namespace thaw::fusion {

bool is_within(const ops::Window& window, int64_t largest) {
  const auto is_small = [&](const Ints& sizes) {
    return std::ranges::all_of(sizes, [&](int64_t size) { return size <= largest; });
  };
  return window.rank() <= 3 && is_small(window.strides) && is_small(window.dilations) && is_small(window.before) &&
         is_small(window.after);
}

std::optional<Windows> windows_of(int64_t batch, const ops::Sliding& sliding) {
  Windows windows{batch};
  const std::array<WindowAxis*, 3> axes = {&windows.z, &windows.y, &windows.x};
  const size_t rank = sliding.input.size();
  if (rank > axes.size()) return std::nullopt;
  for (size_t i = 0; i < rank; ++i) {
    *axes[axes.size() - rank + i] = {sliding.input[i],   sliding.output[i],    sliding.kernel[i],
                                     sliding.strides[i], sliding.dilations[i], sliding.before[i]};
  }
  return windows;
}

}  // namespace thaw::fusion
