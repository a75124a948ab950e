#include "ops/window.h"

#include <algorithm>

namespace thaw::ops {

void Window::validate() const {
  constexpr int64_t kLargest = 1 << 30;
  const auto within = [&](const Ints& numbers, int64_t lowest) {
    return numbers.size() == strides.size() &&
           std::ranges::all_of(numbers, [&](int64_t n) { return n >= lowest && n <= kLargest; });
  };
  require(within(strides, 1) && within(dilations, 1), "the strides {} and dilations {} must be positive", strides,
          dilations);
  require(within(before, 0) && within(after, 0), "the padding {} and {} must not be negative", before, after);
}

Window::Extent Window::resolve(int64_t axis, const Dim& input, const Dim& kernel) const {
  require(!kernel.is_number() || kernel.number() > 0, "the window is empty");
  const int64_t stride = strides[axis];
  const Dim reach = (kernel - 1) * dilations[axis] + 1;
  if (same) {
    const Dim output = ceil_div(input, stride).as_size();
    const Dim total = max((output - 1) * stride + reach - input, 0);
    return {output, floor_div(total, 2), total - floor_div(total, 2)};
  }
  const Dim room = input + before[axis] + after[axis] - reach + stride;
  // TensorFlow divides towards zero, so an input that is a little too small gives an empty output.
  const Dim output = room.is_number() ? room.number() / stride : floor_div(room, stride).as_size();
  require(output.is_nonnegative(), "a window of {} does not fit an input of size {}", reach, input);
  return {output, before[axis], after[axis]};
}

std::string Window::describe() const {
  std::vector<std::string> parts;
  if (strides != Ints(rank(), 1)) parts.push_back(text("strides={}", strides));
  if (dilations != Ints(rank(), 1)) parts.push_back(text("dilations={}", dilations));
  if (!is_valid_padding()) parts.push_back(same ? "same" : text("pad={}{}", before, after));
  return join(parts, " ");
}

Sliding::Sliding(const Window& window, Shape input_sizes, Shape kernel_sizes)
    : input(std::move(input_sizes)),
      kernel(std::move(kernel_sizes)),
      strides(window.strides),
      dilations(window.dilations) {
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const Window::Extent extent = window.resolve(axis, input[axis], kernel[axis]);
    output.push_back(extent.output.number());
    before.push_back(extent.before.number());
    after.push_back(extent.after.number());
  }
}

void Sliding::taps_at(int64_t output_pixel, std::vector<Tap>& taps) const {
  // From the last axis to the first, each multiplies the taps so far, so that they come in row-major order.
  taps.assign(1, Tap{0, 0});
  int64_t kernel_stride = 1;
  int64_t pixel_stride = 1;
  for (size_t axis = input.size(); axis-- > 0;) {
    const int64_t origin = output_pixel % output[axis] * strides[axis] - before[axis];
    const int64_t first = std::max<int64_t>(ceil_div(-origin, dilations[axis]), 0);
    const int64_t end = std::min(ceil_div(input[axis] - origin, dilations[axis]), kernel[axis]);
    const size_t inner = taps.size();
    for (int64_t k = first; k < end; ++k) {
      for (size_t i = 0; i < inner; ++i) {
        taps.push_back(
            {taps[i].kernel + k * kernel_stride, taps[i].pixel + (origin + k * dilations[axis]) * pixel_stride});
      }
    }
    taps.erase(taps.begin(), taps.begin() + static_cast<std::ptrdiff_t>(inner));
    output_pixel /= output[axis];
    kernel_stride *= kernel[axis];
    pixel_stride *= input[axis];
  }
}

}  // namespace thaw::ops
