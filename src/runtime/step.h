#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "runtime/arena.h"
#include "runtime/backend.h"
#include "runtime/context.h"
#include "runtime/in_place.h"

namespace thaw::runtime {

/// Whether a plan knows the size of this value, and so gives it a place in the arena.
inline bool has_fixed_size(const Type& type) {
  return is_plain(type.dtype) && type.dims && std::ranges::all_of(*type.dims, &Dim::is_number);
}

/// One node of a plan. Outputs of fixed size come to it placed in the arena; it provides the others itself.
class Step {
 public:
  explicit Step(const Node& node) : node_(node) {}
  virtual ~Step() = default;

  const Node& node() const { return node_; }
  /// The part of the arena that the step needs for itself while it runs.
  virtual size_t arena_bytes() const { return 0; }
  /// Whether it provides this output itself even where the size is fixed, since that is often an input's memory.
  virtual bool provides(size_t /*output*/) const { return false; }
  /// As Kernel::may_overwrite.
  virtual bool may_overwrite(size_t /*input*/) const { return false; }
  /// For a node that is static with new types. False if it needs a new step.
  virtual bool resize() { return false; }
  virtual void run(Inputs inputs, Outputs outputs, std::byte* arena, RunContext& context) = 0;

 private:
  const Node& node_;
};

/// Whether the node's shapes, and all that its shape rule checks, are the same in every run.
bool is_static(const Node& node);
/// The same, where the shape rule has just accepted these operands of the node.
bool is_static(const Node& node, const Operands& accepted);

/// A node whose types have changed since it was planned.
struct VaryingNode {
  Node* node;
  /// Where it is true, the shape rule need not be applied again to find that out.
  bool is_static = false;
};

/// A static node is prepared now. Any other applies its shape rule during the run, and is prepared again when the
/// answer may have changed.
std::unique_ptr<Step> make_kernel_step(const Node& node, bool is_static, Backend& backend);

/// For a ScatterNd that writes over its input. The journal may be null.
std::unique_ptr<Step> make_in_place_step(const Node& node, Journal* journal);

/// For an If or a While of this graph. Their regions get plans of their own.
std::unique_ptr<Step> make_control_step(const Node& node, const Graph& graph, Backend& backend);

}  // namespace thaw::runtime
