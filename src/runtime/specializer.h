#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/backend.h"
#include "runtime/binding.h"
#include "runtime/premises.h"

namespace thaw::runtime {

/// A graph that is ready to be planned, for one set of input shapes.
struct Specialization {
  std::unique_ptr<Graph> graph;
  /// Null where the graph cannot be resized.
  std::unique_ptr<Binding> binding;
  /// Which of the specializer's generic graphs the binding is for.
  int generation = 0;
};

/// Makes a simplified, fused and lowered copy of a graph for each set of input shapes.
///
/// The first is made from scratch. Once shapes vary it also makes a generic graph (generic_graph.h), which is far
/// cheaper to bind. A pattern may fire for numbers and not for symbols, so that one takes over only after it has given
/// a graph that can stand in for one from scratch. If it can even do so when lowered with its symbols, its copies can
/// be resized in place, which is cheaper still.
///
/// Every size of the inputs that it is given is a number.
class Specializer {
 public:
  /// The graph and the backend must outlive it.
  Specializer(const Graph& graph, Backend& backend, std::function<void(Graph&)> simplify)
      : graph_(graph), backend_(backend), simplify_(std::move(simplify)) {}

  Specialization specialize(const std::vector<Type>& inputs);

  bool can_resize(const Specialization& old) const { return old.binding && old.generation == generation_; }
  /// What the generic graph's symbols stand for. Absent where there is none, or it does not take these inputs.
  std::optional<SymbolValues> symbols_for(const std::vector<Type>& inputs);
  /// Makes `old` what `specialize` would give, with the same nodes. If it cannot, or throws, `old` is of no further
  /// use.
  bool resize(Specialization& old, const std::vector<Type>& inputs, const SymbolValues& symbols) const;

 private:
  std::unique_ptr<Graph> copy_for(const std::vector<Type>& inputs) const;
  /// It is not yet lowered for the numbers. Its graph is null where `generic` does not take these inputs.
  Specialization bind(const Graph& generic, const std::vector<Type>& inputs);
  void generalize(const std::vector<Type>& inputs);
  void try_lowering_generic(const std::vector<Type>& inputs, const Graph& from_scratch);

  const Graph& graph_;
  Backend& backend_;
  std::function<void(Graph&)> simplify_;
  /// They cover the inputs that it has seen.
  std::vector<Type> seen_;
  std::unique_ptr<Graph> generic_;
  int generation_ = 0;
  Premises premises_;
  bool generic_is_as_good_ = false;
  bool generic_is_lowered_ = false;
};

}  // namespace thaw::runtime
