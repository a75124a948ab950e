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
  /// The name that new nodes get.
  void set_name(std::string name) { name_ = std::move(name); }
  const std::string& name() const { return name_; }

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
  std::string name_;
};

}  // namespace thaw
