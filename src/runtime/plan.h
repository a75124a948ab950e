#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/step.h"

namespace thaw::runtime {

/// A graph made ready to run: a slot for each value, a step for each node, and a place in the arena for each value
/// whose size is known. The graph and the backend must outlive it.
class Plan {
 public:
  Plan(const Graph& graph, Backend& backend, const Writable& writable = {});

  /// Plans the same graph again after its types and constants have changed. The steps of all but the `varying` nodes,
  /// which are in the graph's order, are kept. If it throws, the plan is of no further use.
  void resize(const Graph& graph, Backend& backend, const Writable& writable, std::span<const VaryingNode> varying);

  size_t arena_bytes() const { return arena_bytes_; }

  /// Whether a run can write this output into other memory than the arena. Its size is then fixed.
  bool can_divert(size_t output) const { return output_blocks_[output].has_value(); }

  /// The inputs must fit the graph's types. `arena` holds at least arena_bytes(). `destinations` has a place for each
  /// of the first outputs: null, or aligned memory of its size into which it is diverted.
  void run(Inputs inputs, std::byte* arena, RunContext& context, std::span<std::byte* const> destinations = {});

  /// Valid until the arena or the inputs are written again. It may be a constant of the graph: do not write to it.
  const Tensor& output(size_t index) const { return slots_[output_slots_[index]]; }

 private:
  class Planner;

  struct Entry {
    std::unique_ptr<Step> step;
    std::vector<const Tensor*> inputs;
    Outputs outputs;
    size_t arena_offset = 0;
    /// Slots that may own memory, and that no later step reads.
    std::vector<size_t> released;
  };
  struct Placement {
    size_t slot;
    size_t block;
    size_t offset;
    const Type* type;
  };

  void bind(const Placement& placement, std::byte* memory);
  void divert(size_t block, std::byte* arena, std::byte* destination);

  std::vector<Tensor> slots_;  // The graph's inputs come first.
  std::vector<Entry> entries_;
  std::vector<Placement> placements_;
  std::vector<size_t> output_slots_;
  /// For each output, the block of the arena that it fills, unless an earlier output has that one.
  std::vector<std::optional<size_t>> output_blocks_;
  /// The blocks that the last run has diverted.
  std::vector<size_t> diverted_;
  size_t arena_bytes_ = 0;
  std::byte* bound_arena_ = nullptr;
};

}  // namespace thaw::runtime
