#pragma once

#include <optional>
#include <string>

#include "thaw/tensor.h"

namespace thaw::tools {

struct Difference {
  /// The largest error, as a share of the largest expected value. It is infinite where the dtypes, the shapes, an
  /// integer, a string, or the places of NaNs and infinities differ.
  double error = 0;
  /// Where, and what the two hold there. Empty if they are equal.
  std::string detail;
};

Difference difference(const Tensor& found, const Tensor& expected);

}  // namespace thaw::tools
