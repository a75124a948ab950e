// A pool is separable: whole rows are combined first, and then the pixels within the one row that is left.
#include "backends/cpu/operators/pool.h"

#include <algorithm>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/levels.h"
#include "backends/cpu/kernels/lines.h"

namespace thaw::cpu {
namespace {

/// The part of a window that lies inside the input.
struct Covered {
  Covered(const WindowAxis& axis, int64_t position)
      : first(std::max<int64_t>(axis.source(position, 0), 0)),
        count(std::min(axis.source(position, axis.kernel), axis.input) - first) {}

  int64_t first;
  int64_t count;
};

/// The most inputs that a window covers.
int64_t taps_inside(const WindowAxis& axis) { return std::min(axis.kernel, axis.input); }

/// `combine(first, count, size, result)` joins whole rows, and `finish(first, count, covered, result)` pixels.
template <class T, class Combine, class Finish>
void pool_rows(const Pooling& pooling, const T* input, T* output, Workers& workers, const Combine& combine,
               const Finish& finish) {
  const Windows& windows = pooling.windows;
  const int64_t channels = pooling.channels;
  const int64_t row_size = windows.x.input * channels;
  const PerThread<T> scratch = workers.per_thread<T>(taps_inside(windows.z) * row_size);
  const int64_t taps = taps_inside(windows.z) * taps_inside(windows.y) + 2;
  const int64_t cost =
      std::max(row_size * taps, windows.x.output * channels * taps_inside(windows.x)) * int64_t{sizeof(T)} / 16;
  workers.for_ranges(windows.output_rows(), cost, [&](int64_t begin, int64_t end, int thread) {
    T* combined = scratch[thread];
    for (int64_t index = begin; index < end; ++index) {
      const Windows::Row row = windows.output_row(index);
      const Covered z(windows.z, row.z);
      const Covered y(windows.y, row.y);
      for (int64_t plane = 0; plane < z.count; ++plane) {
        const T* first = input + windows.input_row({row.image, z.first + plane, y.first}) * row_size;
        combine(first, y.count, row_size, combined + plane * row_size);
      }
      if (z.count > 1) combine(combined, z.count, row_size, combined);
      for (int64_t column = 0; column < windows.x.output; ++column) {
        const Covered x(windows.x, column);
        finish(combined + x.first * channels, x.count, z.count * y.count * x.count,
               output + (index * windows.x.output + column) * channels);
      }
    }
  });
}

}  // namespace

bool Pooling::has_short_rows() const {
  return is_short_row(windows.x.output * ceil_div(channels, lanes()), taps_inside(windows.x));
}

void Pooling::run(const float* input, float* output, Workers& workers) const {
  const auto combine = [&](const float* first, int64_t count, int64_t size, float* result) {
    const Lines lines{first, count, size, size};
    average ? combine_lines(Combination::Sum, lines, 1, result) : largest_of_lines(lines, start, result);
  };
  const auto finish = [&](const float* first, int64_t count, int64_t covered, float* result) {
    const Lines pixels{first, count, channels, channels};
    if (average) return combine_lines(Combination::Sum, pixels, static_cast<float>(covered), result);
    largest_of_lines(pixels, covered < windows.taps() ? start_at_edge : start, result);
  };
  pool_rows(*this, input, output, workers, combine, finish);
}

void Pooling::run(const std::uint8_t* input, std::uint8_t* output, Workers& workers) const {
  const auto finish = [&](const std::uint8_t* first, int64_t count, int64_t /*covered*/, std::uint8_t* result) {
    largest_levels(first, count, channels, result);
  };
  pool_rows(*this, input, output, workers, largest_levels, finish);
}

}  // namespace thaw::cpu
