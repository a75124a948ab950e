#pragma once

#include "backends/cpu/kernels/formula.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/operators/table.h"
#include "backends/cpu/operators/workers.h"

namespace thaw::cpu {

/// What follows a sum of products and its bias: a clamp in registers, then a formula of one input while the result is
/// still in the cache.
struct Activation {
  Bounds bounds;
  Formula formula;

  bool is_identity() const { return *this == Activation(); }
  bool operator==(const Activation&) const = default;
};

/// The floats that pack_matrix() writes.
inline int64_t packed_size(int64_t rows, int64_t columns) { return rows * round_up(columns, lanes()); }

/// pack_panels(), spread over the threads.
void pack_matrix(const MatrixView& matrix, float* panels, Workers& workers);

/// Computes a product of any size on the calling thread, in blocks that suit the caches.
void multiply(const GemmBlock& whole, const Formula& then);
/// The same, spread over the threads.
void multiply(const GemmBlock& whole, const Formula& then, Workers& workers);

/// Roughly how many cycles a product takes, with each weight coming from memory once.
int64_t product_cycles(int64_t rows, int64_t depth, int64_t columns);

}  // namespace thaw::cpu
