#pragma once

#include <array>
#include <cstdint>

#include "backends/fusion/activation.h"

namespace thaw::cpu {

/// Winograd's F(tile, kernel) in two dimensions: a square of `tile` outputs from a square of points() products.
struct WinogradForm {
  int tile = 0;
  int kernel = 0;

  constexpr int points() const { return tile + kernel - 1; }
  bool operator==(const WinogradForm&) const = default;
};

/// The forms that have kernels. With more than six points, float32 errs too much.
inline constexpr std::array<WinogradForm, 3> kWinogradForms = {{{4, 3}, {2, 3}, {2, 5}}};
constexpr int kMostWinogradPoints = 6;

/// One run of channels for each pair of points, `stride` apart. Runs are read and written in whole vectors.
struct Planes {
  float* data;
  int64_t stride;
};

/// Transforms `count` kernels that lie side by side, with their taps `tap_stride` apart.
void winograd_weights(WinogradForm form, const float* weights, int64_t tap_stride, int64_t count, Planes to);

/// Transforms one tile of the input, given as a square of form.points() pixels, and prefetches the next.
void winograd_input(WinogradForm form, const float* const* pixels, int64_t channels, Planes to);

/// output = clamp(transformed products + bias + residual)
struct WinogradOutput {
  float* output = nullptr;
  /// A square of form.tile offsets into `output` and `residual`; negative for a pixel beyond the edge.
  const int64_t* pixels = nullptr;
  /// How far on the next tile lies, which is prefetched.
  int64_t next_tile = 0;
  int64_t channels = 0;
  const float* bias = nullptr;
  const float* residual = nullptr;
  fusion::Bounds bounds;
};

void winograd_output(WinogradForm form, Planes products, const WinogradOutput& to);

}  // namespace thaw::cpu
