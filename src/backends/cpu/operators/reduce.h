#pragma once

#include "backends/cpu/kernels/lines.h"
#include "backends/cpu/operators/workers.h"

// Operators over tensors seen as [outer, size, inner], or as [outer, size]. No size may be zero.
namespace thaw::cpu {

/// Combines along `size`, and multiplies by `scale`.
struct Reduction {
  Combination combination = Combination::Sum;
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
  float divisor = 1;

  void run(const float* input, float* output, Workers& workers) const;
};

/// Local response normalization: x / (bias + alpha * the sum of x^2 within `radius` along `size`)^beta
struct LocalResponse {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t radius = 0;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5;

  void run(const float* input, float* output, Workers& workers) const;
};

}  // namespace thaw::cpu
