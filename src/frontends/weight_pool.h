#pragma once

#include <memory>
#include <unordered_map>

#include "graph/graph.h"

namespace thaw::frontends {

/// Lets the cuts of one file hold equal weights once. It goes by content, so that it also finds those that each cut has
/// folded for itself, and it keeps nothing alive.
class WeightPool {
 public:
  /// An equal tensor that is in use already, or else this one.
  Tensor share(const Tensor& tensor);
  /// The same for each constant of a graph and its regions.
  void share_constants(Graph& graph);

 private:
  std::unordered_multimap<size_t, std::weak_ptr<Tensor>> weights_;
};

}  // namespace thaw::frontends
