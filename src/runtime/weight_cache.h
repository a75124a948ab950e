#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "core/tensor.h"

namespace thaw::runtime {

/// What a backend has made of constant tensors, such as packed weights or buffers on a device. Each result lasts as
/// long as someone holds it. Threads may share the cache.
///
/// The key is the tensor's origin and the transform that is applied. The origin is its storage, dtype and shape: the
/// plans of a model hold a weight in one storage, and frontends::WeightPool makes the cuts of a module do so too. So a
/// pattern that needs part of a weight takes a view of it, since a copy would be packed again for each plan.
template <class Packed>
class WeightCache {
 public:
  using Pointer = std::shared_ptr<Packed>;

  /// The result of `pack`, which is called only if no one holds one under this key, and by one thread at a time. Its
  /// argument is null, or its last result under this key where a larger block has kept that alive, to be filled again.
  Pointer get(const Tensor& source, const Ints& transform, const std::function<Pointer(Pointer unused)>& pack) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() > 2 * entries_after_purge_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.in_use.expired(); });
      entries_after_purge_ = entries_.size();
    }
    Entry& entry = entries_[{source.bytes().data(), source.dtype(), source.shape(), transform}];
    if (Pointer existing = entry.in_use.lock()) return existing;
    // The source is held too, or its address could come to stand for other weights.
    const auto held = std::make_shared<std::pair<Tensor, Pointer>>(source, pack(entry.result.lock()));
    Pointer in_use(held, held->second.get());
    entry = {in_use, held->second};
    return in_use;
  }

 private:
  struct Entry {
    /// What `get` has handed out, and what `pack` has returned.
    std::weak_ptr<Packed> in_use;
    std::weak_ptr<Packed> result;
  };

  std::mutex mutex_;
  std::map<std::tuple<const void*, DType, Shape, Ints>, Entry> entries_;
  size_t entries_after_purge_ = 0;
};

}  // namespace thaw::runtime
