#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/budget.h"
#include "graph/graph.h"
#include "thaw/model.h"

namespace thaw {

namespace cpu {
class WeightCache;
}

struct Model::Impl {
  static Model publish(std::shared_ptr<const Impl> impl) { return Model(std::move(impl)); }
  /// For work on this model.
  Budget budget() const { return Budget(limits, held_bytes); }

  /// "path: ", to put before an error; empty for a model from memory.
  std::string origin;
  /// The portable graph. It takes `inputs` and then the state, and gives `outputs` and then the next state.
  std::unique_ptr<Graph> graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Tensor> initial_state;
  /// Every spelling under which a tensor may be fed, with its place among the inputs unless it is not needed.
  std::map<std::string, std::optional<size_t>> feeds;
  std::shared_ptr<cpu::WeightCache> cpu_weights;
  Limits limits;
  /// The bytes of its constants, which count against the limits of each session.
  int64_t held_bytes = 0;
};

}  // namespace thaw
