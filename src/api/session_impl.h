#pragma once

#include <vector>

#include "core/budget.h"
#include "runtime/executor.h"
#include "thaw/session.h"

namespace thaw {

struct Session::Impl {
  Model model;
  runtime::Executor executor;
  std::vector<Tensor> state;
  Budget budget;
};

}  // namespace thaw
