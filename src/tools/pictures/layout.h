#pragma once

#include <cstdint>
#include <optional>

#include "thaw/model.h"

namespace thaw::tools {

/// How a tensor holds one picture. A size of -1 is open.
struct PictureLayout {
  std::int64_t height = -1;
  std::int64_t width = -1;
  std::int64_t channels = 3;
  bool has_batch = true;
  bool has_channel_axis = true;
  bool channels_first = false;
  /// All the samples lie along one axis, as for the simplest MNIST models.
  bool is_flat = false;

  /// The tensor's shape for a picture of this size.
  Shape shape(std::int64_t rows, std::int64_t columns) const;
};

/// Absent where the shape cannot be a picture's. With nothing known, it is a batch of RGB pictures, channels-last.
std::optional<PictureLayout> layout_of(const std::optional<Shape>& shape);

/// Whether the input is so much like a batch of pictures that one can be suggested for it.
bool looks_like_picture(const TensorInfo& input);

/// The model's input. Where the file leaves its channels open and they go straight into a convolution, it has as many
/// as that takes.
TensorInfo with_likely_channels(const Model::Impl& model, size_t index);

}  // namespace thaw::tools
