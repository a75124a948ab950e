#include "tools/pictures/layout.h"

#include <cmath>

#include "api/model_impl.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "passes/match.h"

namespace thaw::tools {
namespace {

bool is_channels(int64_t size) { return size >= 1 && size <= 4; }

std::optional<PictureLayout> flat_layout(int64_t samples) {
  for (const int64_t channels : {1, 3}) {
    const int64_t side = std::llround(std::sqrt(static_cast<double>(samples) / channels));
    if (samples % channels == 0 && samples / channels == side * side)
      return PictureLayout{side, side, channels, true, true, false, true};
  }
  return std::nullopt;
}

const Node* first_convolution(const Value* value) {
  for (;;) {
    const Value* next = nullptr;
    for (const auto& [node, input] : value->uses()) {
      if (node->as<ops::Conv>() && input == 0) return node;
      if (passes::is_elementwise(*node) || (input == 0 && (node->as<ops::Pad>() || node->as<ops::Resize>())))
        next = node->output();
    }
    if (next == nullptr) return nullptr;
    value = next;
  }
}

}  // namespace

Shape PictureLayout::shape(int64_t rows, int64_t columns) const {
  if (is_flat) return {1, rows * columns * channels};
  Shape sizes{rows, columns};
  if (has_channel_axis) sizes.insert(channels_first ? sizes.begin() : sizes.end(), channels);
  if (has_batch) sizes.insert(sizes.begin(), 1);
  return sizes;
}

std::optional<PictureLayout> layout_of(const std::optional<Shape>& shape) {
  Shape sizes = shape.value_or(Shape(4, -1));
  if (sizes.size() < 2 || sizes.size() > 4) return std::nullopt;
  if (sizes.size() == 2 && sizes[0] <= 1 && sizes[1] > 0) return flat_layout(sizes[1]);
  const bool is_grey = sizes.size() == 2 || (sizes.size() == 3 && sizes[0] <= 1 && sizes[2] > 4);
  const bool has_batch = sizes.size() == (is_grey ? 3 : 4);
  if (has_batch) sizes.erase(sizes.begin());
  if (is_grey) return PictureLayout{sizes[0], sizes[1], 1, has_batch, false};
  if (is_channels(sizes[2])) return PictureLayout{sizes[0], sizes[1], sizes[2], has_batch};
  if (is_channels(sizes[0])) return PictureLayout{sizes[1], sizes[2], sizes[0], has_batch, true, true};
  return sizes[2] < 0 ? std::optional(PictureLayout{sizes[0], sizes[1], 3, has_batch}) : std::nullopt;
}

bool looks_like_picture(const TensorInfo& input) {
  const std::optional<PictureLayout> layout =
      input.shape && input.shape->size() == 4 ? layout_of(input.shape) : std::nullopt;
  const auto is_side = [](int64_t size) { return size < 0 || size > 4; };
  return layout && is_side(layout->height) && is_side(layout->width) &&
         (is_float(input.dtype) || input.dtype == DType::UInt8);
}

TensorInfo with_likely_channels(const Model::Impl& model, size_t index) {
  TensorInfo input = model.inputs[index];
  const Shape shape = input.shape.value_or(Shape(4, -1));
  const Node* conv = shape.size() == 4 && shape[3] < 0 ? first_convolution(model.graph->inputs()[index]) : nullptr;
  const Tensor* weights = conv ? conv->input(1)->constant() : nullptr;
  if (weights && weights->rank() == 4) {
    input.shape = {shape[0], shape[1], shape[2],
                   weights->shape()[2] * std::max<int64_t>(conv->as<ops::Conv>()->groups, 1)};
  }
  return input;
}

}  // namespace thaw::tools
