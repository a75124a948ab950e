#pragma once

#include <atomic>

#include "runtime/weight_cache.h"

namespace thaw::cpu {

/// The packed weights of all the plans, sessions and cuts of a model, and the memory that they lie in.
class PackedWeights {
 public:
  /// The `size` floats that `pack` makes of `source`. It is called only if they do not exist under this transform yet.
  std::shared_ptr<const float> get(const Tensor& source, Ints transform, int64_t size,
                                   const std::function<void(float*)>& pack);

  /// How many times it has had to pack.
  int64_t misses() const { return misses_; }

 private:
  std::shared_ptr<float> allocate(int64_t size);

  /// Its lock guards the chunk too.
  runtime::WeightCache<float> cache_;
  std::atomic<int64_t> misses_ = 0;
  /// The chunk that weights are being cut from.
  std::weak_ptr<void> chunk_;
  size_t chunk_size_ = 0;
  size_t chunk_used_ = 0;
};

}  // namespace thaw::cpu
