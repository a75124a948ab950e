#include "backends/cpu/kernels/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 4;

/// Up to kPixels outputs, `output_step` apart, and the input columns that they read, `input_step` apart.
struct Strip {
  int64_t first_output;
  int64_t output_step;
  int64_t input_step;
};

/// Each input column is loaded once for `Taps` taps, and neighbouring outputs lie `Stride` columns apart. With one
/// tap at a time that fits any geometry. Only a strip that is `AtEdge` tests its columns.
template <int Taps, int Stride, bool AtEdge>
struct Slide {
  static constexpr int kColumns = (kPixels - 1) * Stride + Taps;
  using Sums = Vectors<kPixels>;

  /// Bit i of `inside` tells whether column i exists.
  static HWY_INLINE void add_taps(const float* input, int64_t column_stride, unsigned inside, const float* weights,
                                  int64_t channels, int64_t count, Sums& sums) {
    Vectors<Taps> taps;
    THAW_UNROLL for (int tap = 0; tap < Taps; ++tap) taps[tap] = in_register(load(weights + tap * channels, count));
    THAW_UNROLL for (int column = 0; column < kColumns; ++column) {
      if (AtEdge && (inside >> column & 1) == 0) continue;
      const Vector value = in_register(load(input + column * column_stride, count));
      THAW_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = column - pixel * Stride;
        if (tap >= 0 && tap < Taps) sums[pixel] = hn::MulAdd(value, taps[tap], sums[pixel]);
      }
    }
  }

  static HWY_INLINE unsigned columns_inside(const WindowAxis& x, const Strip& strip, int64_t tap) {
    unsigned inside = 0;
    THAW_UNROLL for (int column = 0; column < kColumns; ++column) {
      inside |= static_cast<unsigned>(x.contains(x.source(strip.first_output, tap) + column * strip.input_step))
                << column;
    }
    return inside;
  }

  static HWY_NOINLINE void compute(const DepthwiseRow& row, const Strip strip) {
    const int64_t channels = row.channels;
    const int64_t first_input = row.x.source(strip.first_output, 0) * channels;
    const int64_t column_stride = strip.input_step * channels;
    const unsigned inside = columns_inside(row.x, strip, 0);
    const int64_t outputs_left = row.x.output - strip.first_output;
    float* const output = row.output + strip.first_output * channels;

    const auto compute_vectors = [&]<size_t Width>(int64_t first, int64_t count) THAW_INLINE {
      std::array<Sums, Width> sums;
      THAW_UNROLL for (size_t v = 0; v < Width; ++v) {
        const Vector bias = row.bias ? load(row.bias + first + v * kLanes, count) : zero();
        THAW_UNROLL for (Vector& sum : sums[v]) sum = bias;
      }
      for (const DepthwiseTerm& term : row.terms) {
        for (int64_t tap = 0; tap < (Taps == 1 ? row.x.kernel : 1); ++tap) {
          const float* input = opaque(term.input + first_input + tap * row.x.dilation * channels + first);
          const float* weights = opaque(term.weights + tap * channels + first);
          const unsigned present = tap == 0 ? inside : columns_inside(row.x, strip, tap);
          THAW_UNROLL for (size_t v = 0; v < Width; ++v) {
            add_taps(input + v * kLanes, column_stride, present, weights + v * kLanes, channels, count, sums[v]);
          }
        }
      }
      const Vector low = splat(row.bounds.low);
      const Vector high = splat(row.bounds.high);
      THAW_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        if (AtEdge && pixel * strip.output_step >= outputs_left) break;
        float* to = opaque(output + first) + pixel * strip.output_step * channels;
        THAW_UNROLL for (size_t v = 0; v < Width; ++v) store(clamp(sums[v][pixel], low, high), to + v * kLanes, count);
      }
    };
    int64_t first = 0;
    for (; first + 2 * kLanes <= channels; first += 2 * kLanes) compute_vectors.template operator()<2>(first, kLanes);
    for (; first < channels; first += kLanes) {
      compute_vectors.template operator()<1>(first, std::min(kLanes, channels - first));
    }
  }
};

template <int Taps, int Stride>
void compute_row(const DepthwiseRow& row) {
  const WindowAxis& x = row.x;
  // Outputs that lie `dilation` apart share their columns as neighbours otherwise do.
  const int64_t output_step = Taps == 1 ? 1 : x.dilation;
  const int64_t input_step = Taps == 1 ? x.stride : x.dilation;
  for (int64_t phase = 0; phase < std::min(output_step, x.output); ++phase) {
    for (int64_t first = phase; first < x.output; first += kPixels * output_step) {
      const int64_t last = first + (kPixels - 1) * output_step;
      if (last < x.output && x.contains(x.source(first, 0)) && x.contains(x.source(last, x.kernel - 1))) {
        Slide<Taps, Stride, false>::compute(row, {first, output_step, input_step});
      } else {
        Slide<Taps, Stride, true>::compute(row, {first, output_step, input_step});
      }
    }
  }
}

/// A square kernel of stride 1 stays in AVX-512's registers for a whole row, so each input is loaded once.
template <int Side>
struct Sweep {
  static constexpr int kWidth = Side == 3 ? 2 : 1;

  template <int Width>
  static HWY_INLINE void compute_phase(const DepthwiseRow& row, int64_t phase, int64_t first, int64_t count) {
    static constexpr std::array<float, kWidth * kLanes> kZeros{};
    const WindowAxis x = row.x;
    const int64_t step = x.dilation * row.channels;
    int64_t column = x.source(phase, 0);
    std::array<const float*, Side> inputs;
    std::array<int64_t, Side> steps;
    std::array<std::array<Vectors<Width>, Side>, Side> taps;
    THAW_UNROLL for (int y = 0; y < Side; ++y) {
      const bool exists = y < std::ssize(row.terms);
      inputs[y] = exists ? row.terms[y].input + column * row.channels + first : kZeros.data();
      steps[y] = exists ? step : 0;
      const float* weights = exists ? row.terms[y].weights + first : kZeros.data();
      THAW_UNROLL for (int tap = 0; tap < Side; ++tap) {
        THAW_UNROLL for (int v = 0; v < Width; ++v) taps[y][tap][v] = load(weights + v * kLanes, count);
        weights += exists ? row.channels : 0;
      }
    }
    // sums[tap] is the output that meets the present column with that tap.
    std::array<Vectors<Width>, Side> sums;
    Vectors<Width> bias;
    THAW_UNROLL for (int v = 0; v < Width; ++v) bias[v] =
        row.bias ? load(row.bias + first + v * kLanes, count) : zero();
    THAW_UNROLL for (int tap = 0; tap < Side; ++tap) sums[tap] = bias;
    const Vector low = splat(row.bounds.low);
    const Vector high = splat(row.bounds.high);
    int64_t position = phase - (Side - 1) * x.dilation;
    for (float* output = row.output + position * row.channels + first; position < x.output; output += step) {
      THAW_UNROLL for (int tap = Side - 1; tap >= 0; --tap) sums[tap] = tap > 0 ? sums[tap - 1] : bias;
      if (x.contains(column)) {
        THAW_UNROLL for (int y = 0; y < Side; ++y) {
          THAW_UNROLL for (int v = 0; v < Width; ++v) {
            // The columns lie too far apart for the core to see that the next channels follow.
            __builtin_prefetch(inputs[y] + (Width + v) * kLanes);
            const Vector value = in_register(load(inputs[y] + v * kLanes, count));
            THAW_UNROLL for (int tap = 0; tap < Side; ++tap) sums[tap][v] =
                hn::MulAdd(value, taps[y][tap][v], sums[tap][v]);
          }
        }
      }
      if (position >= 0) {
        THAW_UNROLL for (int v = 0; v < Width; ++v)
            store(clamp(sums[Side - 1][v], low, high), output + v * kLanes, count);
      }
      THAW_UNROLL for (int y = 0; y < Side; ++y) inputs[y] += steps[y];
      column += x.dilation;
      position += x.dilation;
    }
  }

  static HWY_NOINLINE void compute(const DepthwiseRow& row) {
    for (int64_t phase = 0; phase < std::min(row.x.dilation, row.x.output); ++phase) {
      int64_t first = 0;
      for (; first + kWidth * kLanes <= row.channels; first += kWidth * kLanes)
        compute_phase<kWidth>(row, phase, first, kLanes);
      for (; first < row.channels; first += kLanes)
        compute_phase<1>(row, phase, first, std::min(kLanes, row.channels - first));
    }
  }
};

}  // namespace

void depthwise_row(const DepthwiseRow& row) {
  const WindowAxis& x = row.x;
  if constexpr (kLanes == 16) {
    // A sweep multiplies a missing row by zeros, so most must be there.
    if (x.stride == 1 && std::ssize(row.terms) <= x.kernel && 2 * std::ssize(row.terms) > x.kernel) {
      if (x.kernel == 3) return Sweep<3>::compute(row);
      if (x.kernel == 5) return Sweep<5>::compute(row);
    }
  }
  if (x.kernel == 3 && x.stride == 1) return compute_row<3, 1>(row);
  if (x.kernel == 3 && x.stride == 2) return compute_row<3, 2>(row);
  if constexpr (kLanes > 1) {  // As scalar code these are not worth their size.
    if (x.kernel == 5 && x.stride == 1) return compute_row<5, 1>(row);
    if (x.kernel == 5 && x.stride == 2) return compute_row<5, 2>(row);
    if (x.kernel == 7 && x.stride == 1) return compute_row<7, 1>(row);
    if (x.kernel == 7 && x.stride == 2) return compute_row<7, 2>(row);
  }
  compute_row<1, 1>(row);
}

void repeat_each(const float* input, int64_t count, int64_t times, float* output) {
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t done = 0; done < times; done += kLanes) store(splat(input[i]), output + i * times + done);
  }
}

}  // namespace thaw::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::cpu {

HWY_EXPORT(depthwise_row);
HWY_EXPORT(repeat_each);

void depthwise_row(const DepthwiseRow& row) { HWY_DYNAMIC_DISPATCH(depthwise_row)(row); }

void repeat_each(const float* input, int64_t count, int64_t times, float* output) {
  HWY_DYNAMIC_DISPATCH(repeat_each)(input, count, times, output);
}

}  // namespace thaw::cpu
#endif
