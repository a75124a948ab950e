#pragma once

#include <cstdint>

#include "backends/fusion/activation.h"

// Kernels over lines of consecutive floats: reductions, normalizations and interpolation.
namespace thaw::cpu {

/// Max and Min pass NaN on.
enum class Combination : std::uint8_t { Sum, Max, Min };

/// `count` lines of `size` floats, `stride` apart. There is at least one.
struct Lines {
  const float* data;
  int64_t count;
  int64_t stride;
  int64_t size;
};

/// output[i] = (the combination of element i of every line) / divisor. With a reciprocal, the mean of 41 ones
/// would be less than 1.
void combine_lines(Combination combination, const Lines& lines, float divisor, float* output);

/// output[i] = the largest of `start` and element i of every line. NaN is skipped.
void largest_of_lines(const Lines& lines, float start, float* output);

/// output[i] = (the combination of all elements of line i) / divisor
void combine_within_lines(Combination combination, const Lines& lines, float divisor, float* output);

/// Writes clamp(line * scale + shift) for each line, `stride` apart. `scale` is a line too, and `shift` is one or null.
void scale_lines(const Lines& lines, const float* scale, const float* shift, fusion::Bounds bounds, float* output,
                 int64_t stride);

/// The output may be the input, here and in the next two.
void softmax_line(const float* input, int64_t size, float* output);

/// (x - mean) / sqrt(variance + epsilon) * scale + shift, where `scale` and `shift` are lines too, or null.
void normalize_line(const float* input, int64_t size, float epsilon, const float* scale, const float* shift,
                    float* output);

/// x / sqrt(the mean of x^2 + epsilon) * scale, where `scale` is a line too, or null.
void rms_normalize_line(const float* input, int64_t size, float epsilon, const float* scale, float* output);

/// Where an output lies between two inputs.
struct Between {
  int64_t low;
  int64_t high;
  float fraction;
};

/// Output pixel i is low + (high - low) * fraction, for the pixels of `input` that `places[i]` names.
void interpolate_pixels(const float* input, const Between* places, int64_t count, int64_t channels, float* output);

}  // namespace thaw::cpu
