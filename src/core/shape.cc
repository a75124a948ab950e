#include "core/shape.h"

#include <numeric>

#include "core/error.h"

namespace thaw {

std::string to_string(const Shape& shape) { return text("[{}]", join(shape, ",")); }

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) fail("the shape [{}] has a negative size", join(shape, ","));
    // An empty axis does not excuse the others: strides are still computed from them.
    empty = empty || size == 0;
    if (size > 0 && (__builtin_mul_overflow(count, size, &count) || count > kMostElements))
      fail("the shape [{}] is too large", join(shape, ","));
  }
  return empty ? 0 : count;
}

Ints strides_of(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints iota(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

bool next_index(Ints& index, const Shape& shape) {
  for (size_t axis = index.size(); axis > 0; --axis) {
    if (++index[axis - 1] < shape[axis - 1]) return true;
    index[axis - 1] = 0;
  }
  return false;
}

}  // namespace thaw
