#include "frontends/weight_pool.h"

#include <algorithm>

#include "graph/rewriter.h"

namespace thaw::frontends {
namespace {

// Smaller constants are not worth an entry.
constexpr size_t kLeastBytes = 1024;

/// Of a few pieces, since a pass over all the weights would slow each load down.
size_t sampled_hash(std::span<const std::byte> bytes) {
  constexpr size_t kPieces = 16;
  constexpr size_t kPieceBytes = kLeastBytes / kPieces;
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  size_t hash = all.size();
  for (size_t piece = 0; piece < kPieces; ++piece)
    hash = hash * 31 + std::hash<std::string_view>()(all.substr(all.size() / kPieces * piece, kPieceBytes));
  return hash;
}

Tensor view_of(const std::shared_ptr<Tensor>& tensor, const Shape& shape) {
  return Tensor::view(tensor->dtype(), shape, tensor->bytes().data(), tensor);
}

}  // namespace

Tensor WeightPool::share(const Tensor& tensor) {
  // Beyond this many that differ only outside the pieces, comparing would take quadratic time.
  constexpr size_t kMostComparisons = 8;
  if (tensor.bytes().size() < kLeastBytes || tensor.dtype() == DType::String || tensor.dtype() == DType::List)
    return tensor;
  const size_t hash = sampled_hash(tensor.bytes());
  size_t comparisons = 0;
  for (auto [entry, end] = weights_.equal_range(hash); entry != end;) {
    const std::shared_ptr<Tensor> held = entry->second.lock();
    entry = held ? std::next(entry) : weights_.erase(entry);
    if (!held || held->dtype() != tensor.dtype() || held->size() != tensor.size()) continue;
    Tensor known = view_of(held, tensor.shape());
    if (known.bytes().data() == tensor.bytes().data() || identical(known, tensor)) return known;
    if (++comparisons == kMostComparisons) return tensor;
  }
  const auto held = std::make_shared<Tensor>(tensor);
  weights_.emplace(hash, held);
  return view_of(held, tensor.shape());
}

void WeightPool::share_constants(Graph& graph) {
  for (auto node = graph.nodes().begin(); node != graph.nodes().end(); ++node) {
    for (const auto& region : node->regions()) share_constants(*region);
    const auto* constant = node->as<Constant>();
    if (constant && constant->value.bytes().size() >= kLeastBytes)
      Rewriter::replace(*node, Rewriter(graph, node).constant(share(constant->value)));
  }
  graph.collect_garbage();
}

}  // namespace thaw::frontends
