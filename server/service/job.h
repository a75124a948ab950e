#pragma once

#include <memory>
#include <vector>

#include "base/metrics.h"
#include "protocol/inference.h"
#include "service/call.h"

namespace thaw::serve {

/// A call that has been accepted, until it is answered.
struct Job {
  Call call;
  Metrics::Request labels;
  Clock::time_point accepted_at;
  std::int64_t bytes = 0;
  /// Empty until the body has been read.
  Inference inference;
};

using Jobs = std::vector<std::shared_ptr<Job>>;

}  // namespace thaw::serve
