#pragma once

#include <cstdint>

#include "backends/cpu/kernels/lines.h"

// Reductions of one line that are not done in float32. A NaN makes a maximum or a minimum NaN.
namespace thaw::cpu {

double combine_doubles(Combination combination, const double* line, int64_t size);
/// A sum wraps around.
std::int32_t combine_integers(Combination combination, const std::int32_t* line, int64_t size);
/// In float64, so that it hardly ever overflows on the way.
double product_of_floats(const float* line, int64_t size);

}  // namespace thaw::cpu
