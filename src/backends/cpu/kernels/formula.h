#pragma once

#include "backends/fusion/formula.h"

namespace thaw::cpu {

using fusion::Formula;
using fusion::Function;

/// The results of all steps stay in the first cache.
constexpr size_t kMostFormulaSteps = 12;
constexpr size_t kMostFormulaInputs = 8;

/// Each input and the output hold `count` floats. The output may be one of the inputs.
void evaluate(const Formula& formula, const float* const* inputs, float* output, int64_t count);

/// Applies a formula of one input in place. One of no steps does nothing.
inline void apply(const Formula& formula, float* values, int64_t count) {
  if (!formula.steps.empty()) evaluate(formula, &values, values, count);
}

}  // namespace thaw::cpu
