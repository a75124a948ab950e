#pragma once

#include <vector>

#include "core/budget.h"
#include "ops/random.h"
#include "runtime/executor.h"
#include "thaw/session.h"

namespace thaw {

struct Session::Impl {
  Model model;
  runtime::Executor executor;
  std::vector<Tensor> state;
  Budget budget;
  /// As the last run that succeeded left them.
  ops::Random::Positions random_positions;
};

}  // namespace thaw
