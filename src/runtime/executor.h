#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/plan.h"
#include "runtime/specializer.h"

namespace thaw::runtime {

/// Runs one graph at any shapes. For each set of input shapes it specializes a copy of the graph and plans it; the
/// plans used last are kept, and share one arena. Where it can, a new shape takes over a plan and resizes it, and only
/// a shape that comes back gets one more.
class Executor {
 public:
  /// `simplify` is applied to each copy once its input shapes are set. The graph must outlive the executor.
  /// A run may write over the inputs of the `writable` states.
  Executor(const Graph& graph, std::unique_ptr<Backend> backend, std::function<void(Graph&)> simplify,
           std::vector<State> writable = {});
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// What the last run has written over.
  Journal& journal() { return journal_; }
  RunContext& context() { return context_; }
  const Backend& backend() const { return *backend_; }

  /// Is asked before a run for memory that an output of this type may be written into, to spare a copy. It may give
  /// null.
  using Destination = std::function<std::byte*(size_t output, const Type& type)>;

  /// The inputs must have the dtypes of the graph's. The results are valid until the next run, and are not to be
  /// written.
  std::vector<const Tensor*> run(const std::vector<Tensor>& inputs, const Destination& destination = nullptr);

 private:
  /// The places among the inputs, and the values, of the flags that a plan is made for.
  using Flags = std::vector<std::pair<size_t, bool>>;

  struct Specialized {
    std::vector<Shape> shapes;
    Flags flags;
    Specialization form;
    Plan plan;
  };

  Flags flags_among(const std::vector<Tensor>& inputs) const;
  Specialized& specialized_for(const std::vector<Tensor>& inputs);
  /// The plan that these shapes may take over, or the end.
  std::list<Specialized>::iterator spare_plan(const std::vector<Shape>& shapes);
  /// Returns whether the first plan is now one for these inputs.
  bool resize_a_plan(const std::vector<Shape>& shapes, const std::vector<Type>& types);
  void give_back_memory_if_idle(size_t needed);

  const Graph& graph_;
  std::unique_ptr<Backend> backend_;
  Specializer specializer_;
  std::list<Specialized> plans_;  // The one used last comes first.
  std::list<Specialized> dropped_;
  /// The last few shapes whose plans were taken over.
  std::list<std::vector<Shape>> displaced_;
  Buffer arena_;
  /// How many runs in a row have needed only a small part of the arena.
  int small_runs_ = 0;
  std::vector<State> writable_;
  Journal journal_;
  RunContext context_;
};

}  // namespace thaw::runtime
