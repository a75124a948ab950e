#pragma once

#include <memory>

#include "backends/cpu/plan/packed_weights.h"
#include "runtime/backend.h"

namespace thaw::cpu {

struct Options {
  int threads = 1;
  bool winograd = true;
};

/// Backends that are given one cache share their packed weights.
std::unique_ptr<runtime::Backend> make_backend(const Options& options, std::shared_ptr<PackedWeights> weights);

}  // namespace thaw::cpu
