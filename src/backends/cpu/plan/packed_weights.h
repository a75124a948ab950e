#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "core/tensor.h"

namespace thaw::cpu {

/// Packed weights, for all the plans and sessions of a model. Each lasts as long as some kernel holds it.
class WeightCache {
 public:
  /// The `size` floats that `pack` makes of `source`. It is called only if they do not exist under this key yet.
  std::shared_ptr<const float> get(const Tensor& source, const Ints& key, int64_t size,
                                   const std::function<void(float*)>& pack);

 private:
  struct Entry {
    std::weak_ptr<const float> packed;
    /// Where they lie, or lay. Weights that come and go with the plans take it again, and so use up no new chunks.
    std::weak_ptr<float> place;
    int64_t size = 0;
  };

  std::shared_ptr<float> allocate(int64_t size);

  std::mutex mutex_;
  std::map<std::tuple<const void*, Shape, Ints>, Entry> entries_;
  size_t entries_after_purge_ = 0;
  /// The chunk that weights are being cut from.
  std::weak_ptr<void> chunk_;
  size_t chunk_size_ = 0;
  size_t chunk_used_ = 0;
};

}  // namespace thaw::cpu
