#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/fusion/activation.h"

namespace thaw::cpu {

/// The floats in one vector of the instruction set in use.
int64_t lanes();

/// The register tile is kTileRows by panel_width().
constexpr int64_t kTileRows = 6;
int64_t panel_width();

/// The rows of a matrix: `stride` apart, or each at its own offset.
template <class T>
struct Rows {
  T* data = nullptr;
  int64_t stride = 0;
  const int64_t* offsets = nullptr;

  int64_t offset(int64_t row) const { return offsets ? offsets[row] : row * stride; }
};

inline constexpr std::array<int64_t, 1> kOneRun = {0};

/// c = clamp(a * b + bias + residual)
struct GemmBlock {
  int64_t rows = 0;
  int64_t columns = 0;
  Rows<const float> a;
  /// A row of `a` is made of runs of `run_length` floats, at these offsets from its start. That is how a convolution
  /// reads its windows in place.
  std::span<const int64_t> runs = kOneRun;
  int64_t run_length = 0;
  /// Panels as pack_panels() lays them out.
  const float* b = nullptr;
  Rows<float> c;
  /// One for each column, or null.
  const float* bias = nullptr;
  /// Laid out like `c`, or null.
  const float* residual = nullptr;
  fusion::Bounds bounds;
};

/// Goes panel by panel, and meanwhile prefetches whatever follows the panel in memory.
void gemm(const GemmBlock& block);

/// A matrix with any strides, so also a transposed one.
struct MatrixView {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
};

/// Cuts `b` into panels of panel_width() columns and writes them one after the other, each row by row. The last is as
/// few vectors wide as will do, and padded with zeros: all in all, rows * round_up(columns, lanes()) floats.
void pack_panels(const MatrixView& b, float* panels);

/// Does nothing but multiply-adds on a tile of registers, and returns how many: the yardstick of the microbenchmarks.
int64_t spin_multiply_adds(int64_t steps);

}  // namespace thaw::cpu
