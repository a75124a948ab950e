#include "backends/cpu/plan/weight_cache.h"

#include <algorithm>

namespace thaw::cpu {

std::shared_ptr<const float> WeightCache::get(const Tensor& source, const Ints& key, int64_t size,
                                              const std::function<void(float*)>& pack) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * entries_after_purge_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.packed.expired(); });
    entries_after_purge_ = entries_.size();
  }
  Entry& entry = entries_[{source.bytes().data(), source.shape(), key}];
  if (std::shared_ptr<const float> existing = entry.packed.lock()) return existing;
  std::shared_ptr<float> place = entry.size == size ? entry.place.lock() : nullptr;
  if (!place) place = allocate(size);

  // The source is held too, or its address could come to stand for other weights.
  const auto held = std::make_shared<std::pair<Tensor, std::shared_ptr<float>>>(source, place);
  pack(held->second.get());
  std::shared_ptr<const float> packed(held, held->second.get());
  entry = {packed, place, size};
  return packed;
}

// Weights lie one after the other in large chunks: those get huge pages, and the prefetch that runs past the end of one
// layer's weights fetches the next one's.
std::shared_ptr<float> WeightCache::allocate(int64_t size) {
  constexpr size_t kSmallestChunk = 256 << 10;
  constexpr size_t kLargestChunk = 32 << 20;
  const auto bytes = static_cast<size_t>(round_up(size * int64_t{sizeof(float)}, kAlignment));
  std::shared_ptr<void> chunk = chunk_.lock();
  if (!chunk || chunk_used_ + bytes > chunk_size_) {
    const size_t chunk_size = std::max(bytes, chunk ? std::min(16 * chunk_size_, kLargestChunk) : kSmallestChunk);
    chunk_ = chunk = allocate_bytes(chunk_size);
    chunk_size_ = chunk_size;
    chunk_used_ = 0;
  }
  void* start = static_cast<std::byte*>(chunk.get()) + chunk_used_;
  chunk_used_ += bytes;
  return {chunk, static_cast<float*>(start)};
}

}  // namespace thaw::cpu
