#pragma once

#include "thaw/model.h"

namespace thaw::tools {

/// The multiplications and additions of the convolutions and matrix products in one run.
struct Flops {
  double count = 0;
  /// False where some are left out, since their sizes are open or they lie in a loop or a branch.
  bool is_complete = false;
};

/// An open first size of an input is taken as 1.
Flops count_flops(const Model::Impl& model);

}  // namespace thaw::tools
