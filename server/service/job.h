#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/metrics.h"
#include "core/spending.h"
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
  /// For the bytes of its feeds' strings, which lie outside their tensors.
  std::optional<Charge> text;
  /// Whoever ends its waiting may read its body, run it and answer it.
  std::atomic<bool> is_waiting = true;

  bool take() { return is_waiting.exchange(false); }
};

using Jobs = std::vector<std::shared_ptr<Job>>;

}  // namespace thaw::serve
