#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dtype.h"

namespace thaw {

using Ints = std::vector<int64_t>;

/// As in TensorFlow.
constexpr int64_t kMostAxes = 254;
/// Beyond any memory, and far enough below 2^63 that sums of sizes, and sizes in bytes, do not overflow.
constexpr int64_t kMostElements = int64_t{1} << 48;

/// The product of the sizes. Refuses a negative size, and more than kMostElements.
int64_t element_count(std::span<const int64_t> shape);

/// The product of the sizes of axes [begin, end).
inline int64_t element_count(const Shape& shape, int64_t begin, int64_t end) {
  return element_count(std::span(shape).subspan(begin, end - begin));
}

/// Row-major strides, in elements.
Ints strides_of(const Shape& shape);

/// An axis in [0, rank), from one that may count from the end.
int64_t normalize_axis(int64_t axis, int64_t rank);

/// 0, 1, ..., count - 1
Ints iota(int64_t count);

/// Steps `index` to the next position within `shape` in row-major order. Returns false after the last one.
bool next_index(Ints& index, const Shape& shape);

constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace thaw
