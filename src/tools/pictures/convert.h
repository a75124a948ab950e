#pragma once

// Pictures to tensors, and back.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "thaw/model.h"

namespace thaw::tools {

/// As in OpenCV's blobFromImage: resize, crop, order the channels, subtract the mean, scale.
struct Preparation {
  struct Size {
    std::int64_t width;
    std::int64_t height;
  };
  /// By default what the input fixes, or else the picture's own.
  std::optional<Size> size;
  /// None, one value, or one for each channel in the order in which they are fed.
  std::vector<float> mean;
  std::vector<float> scale;
  bool bgr = false;
  /// Keep the proportions and cut off the edges, instead of stretching.
  bool crop = false;

  bool is_default() const { return !size && mean.empty() && scale.empty() && !bgr && !crop; }
};

/// A rectangle, in shares of a picture's width and height.
struct Region {
  float left = 0;
  float top = 0;
  float right = 1;
  float bottom = 1;
};

struct Feed {
  Tensor value;
  /// For a picture, the part of it that the value shows, and its channels. Otherwise those are 0.
  Region seen;
  std::int64_t channels = 0;
  /// What the user should be told about it.
  std::string note;
};

/// Decodes a picture, turns it upright, and gives it the input's dtype, rank, channels and layout.
Feed picture_feed(const TensorInfo& input, std::string_view bytes, const Preparation& preparation);

struct Pixels {
  /// uint8[height, width, channels]
  Tensor picture;
  /// The values were between -1 and 1, and were multiplied by 255.
  bool was_stretched = false;
};

/// The one picture that an output holds. If it has the `fed_channels`, the preparation is undone.
Pixels to_pixels(const std::string& name, const Tensor& tensor, const Preparation& preparation,
                 std::int64_t fed_channels);

}  // namespace thaw::tools
