#pragma once

#include <string>

#include "graph/graph.h"

namespace thaw {

/// Adds nodes to a graph. Each gets its types at once, and one whose result is already known becomes a constant.
class Builder {
 public:
  /// Adds at the end of the graph.
  explicit Builder(Graph& graph) : graph_(&graph), position_(graph.nodes().end()) {}

  Graph& graph() const { return *graph_; }
  /// What new nodes are said to come from.
  void set_provenance(Provenance provenance) { provenance_ = std::move(provenance); }
  const Provenance& provenance() const { return provenance_; }
  const std::string& name() const { return provenance_.name; }

  Value* emit(const Op& op, const Values& inputs) { return emit_all(op, inputs).front(); }
  Values emit_all(const Op& op, const Values& inputs, Regions regions = {});
  /// Copies in the nodes of `other`, which read `arguments`, and returns its outputs.
  Values emit_copy(const Graph& other, const Values& arguments);

  Value* constant(Tensor tensor);
  /// An int64 vector.
  Value* ints(const Ints& numbers) { return constant(vector_tensor(numbers)); }
  /// An int64 scalar.
  Value* integer(int64_t number) { return constant(scalar_tensor(number)); }
  Value* scalar(double number, DType dtype) { return constant(converted(scalar_tensor(number), dtype)); }

 protected:
  void move_before(Graph::Position position) { position_ = position; }

 private:
  Graph* graph_;
  Graph::Position position_;
  Provenance provenance_;
};

}  // namespace thaw
