#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// Where an output pixel falls in the input.
enum class Sampling : std::uint8_t {
  Legacy,        ///< o * in / out
  AlignCorners,  ///< o * (in - 1) / (out - 1)
  HalfPixel,     ///< (o + 0.5) * in / out - 0.5
};

/// The input pixels for each output pixel along an axis.
float pixel_scale(Sampling sampling, int64_t input, int64_t output);

/// An output position reads input[low] + (input[high] - input[low]) * weight along one axis.
struct Sample {
  int64_t low = 0;
  int64_t high = 0;
  float weight = 0;
};

/// (x[batch, height, width, channels], size[2]), or x alone where there are `factors`. Bilinear takes float32.
struct Resize {
  enum class Method : std::uint8_t { Nearest, Bilinear };
  static constexpr std::string_view kName = "Resize";
  static constexpr bool kTakesHalves = true;
  Method method;
  Sampling sampling = Sampling::Legacy;
  /// What height and width are multiplied by.
  std::optional<Ints> factors;

  /// One for each output position along an axis. For Nearest, `low` is the answer.
  std::vector<Sample> samples(int64_t input, int64_t output) const;

  std::string_view name() const { return method == Method::Nearest ? "ResizeNearest" : "ResizeBilinear"; }
  std::string describe() const { return factors ? text("factors={}", *factors) : ""; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Resize&) const = default;
};

/// (images, boxes[n, 4], the image of each box[n], size[2]), in float32. A box is y1, x1, y2, x2 as shares of the
/// distance from the first pixel to the last, and may be flipped. Samples outside the image are `extrapolation`.
struct CropAndResize {
  static constexpr std::string_view kName = "CropAndResize";
  Resize::Method method = Resize::Method::Bilinear;
  float extrapolation = 0;

  /// One for each output position along an axis; `low` is negative outside the image.
  std::vector<Sample> samples(float from, float to, int64_t input, int64_t output) const;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CropAndResize&) const = default;
};

}  // namespace thaw::ops
