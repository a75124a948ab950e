#include "tools/tables/placement.h"

#include <algorithm>

#include "core/shape.h"

namespace thaw::tools {

Shape Placement::shape(int64_t examples, int64_t row_count) const {
  Shape whole = example;
  if (rows == kAny) whole[0] = row_count;
  if (has_batch_axis) whole.insert(whole.begin(), examples);
  return whole;
}

std::optional<Placement> place(const TensorInfo& input, int64_t columns) {
  if (!input.shape) return Placement{{columns}};
  const Shape& shape = *input.shape;
  if (shape.empty() ? columns == 1 : shape == Shape{columns})
    return Placement{.example = shape, .batch = 1, .has_batch_axis = false};
  if (shape.empty() || shape[0] == 0) return std::nullopt;

  Placement placement{.example = Shape(shape.begin() + 1, shape.end()), .batch = shape[0]};
  Shape& example = placement.example;
  if (example == Shape{-1}) example = {columns};
  const int64_t rank = std::ssize(example);
  // A row holds the last axes of an example: all of them, or those of a step in a series.
  for (int64_t axis = 0; axis < std::max<int64_t>(rank, 1); ++axis) {
    if (std::count(example.begin() + axis, example.end(), -1) > 0 || element_count(example, axis, rank) != columns)
      continue;
    if (axis == 1 && example[0] < 0) {
      placement.rows = Placement::kAny;
    } else if (std::ranges::all_of(example, [](int64_t size) { return size > 0; })) {
      placement.rows = element_count(example, 0, axis);
    } else {
      break;
    }
    return placement;
  }
  return std::nullopt;
}

std::vector<int64_t> fitting_columns(const TensorInfo& input) {
  if (!input.shape) return {};
  const Shape& shape = *input.shape;
  if (shape.size() < 2) return shape.empty() || shape[0] < 2 ? Ints{1} : Ints{shape[0], 1};
  Ints counts;
  for (int64_t axis = std::ssize(shape) - 1; axis > 0 && shape[axis] > 0; --axis) {
    const int64_t count = element_count(shape, axis, std::ssize(shape));
    if ((counts.empty() || counts[0] != count) && place(input, count)) counts.insert(counts.begin(), count);
  }
  return counts;
}

}  // namespace thaw::tools
