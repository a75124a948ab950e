#pragma once

#include <functional>
#include <unordered_map>

#include "graph/graph.h"

namespace thaw::runtime {

/// Computes single values of a graph with the reference kernels, and only what each needs. The work counts as folding.
class Evaluator {
 public:
  /// `read_input` is asked whenever one of the graph's inputs is needed. The graph may still grow.
  explicit Evaluator(std::function<Tensor(const Value&)> read_input) : read_input_(std::move(read_input)) {}

  Tensor evaluate(const Value& value);

 private:
  std::function<Tensor(const Value&)> read_input_;
  /// What other values need too, or might come out differently a second time.
  std::unordered_map<const Value*, Tensor> kept_;
};

}  // namespace thaw::runtime
