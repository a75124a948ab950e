#pragma once

#include <functional>
#include <memory>
#include <span>

#include "graph/graph.h"
#include "runtime/context.h"

namespace thaw::runtime {

/// A node's work, made ready for one set of shapes.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Whether output 0 may take the place of this input, where that has its size and no other reader.
  virtual bool may_overwrite(size_t /*input*/) const { return false; }
  /// The tensors have the shapes that the kernel was prepared or resized for, but may lie elsewhere each time.
  virtual void run(Inputs inputs, Outputs outputs) = 0;
  /// Becomes what `prepare` would give for the node's present types, where that is cheaper than starting anew. They
  /// meet the terms of a KernelRequest, but any size and any constant may have changed. False if it has not.
  virtual bool resize(const Node& /*node*/) { return false; }
  /// What the last run consisted of. It is asked only where that run had an observer.
  virtual std::span<const StepPart> parts() const { return {}; }
};

/// Every size is a number, the shape rule has accepted them, and some output has elements. A type has a value only
/// where the input is a constant.
struct KernelRequest {
  const Node& node;
  std::span<const Type> inputs;
  std::span<const Type> outputs;
};

/// A way to run graphs, for one Session. This base class is the reference backend.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Fuses the nodes of a simplified graph, as far as that needs no numbers. Sizes may be symbols, and the result then
  /// serves many plans.
  virtual void fuse(Graph& /*graph*/) {}

  /// Makes the choices that are left, in the fused graph of one plan. Sizes may still be unknown after ops such as
  /// NonZero, and in loops. Returns whether it has changed the graph.
  virtual bool lower(Graph& /*graph*/) { return false; }

  /// Whether `lower` also takes a graph whose inputs have symbols for sizes, and one that it has lowered before. Only
  /// then are graphs and plans resized in place.
  virtual bool may_lower_again() const { return false; }

  /// Whether it wants a plan for each setting of the flags that are fed, such as is_training, so that no If on them is
  /// left to cut its work into pieces.
  virtual bool plans_for_flags() const { return false; }

  /// Null chooses the op's reference kernel. It is called again whenever a node's shapes change, so it must be cheap.
  virtual std::unique_ptr<Kernel> prepare(const KernelRequest& /*request*/) { return nullptr; }

  /// Calls `run`, with the thread set up as the kernels need it.
  virtual void around_run(const RunContext& /*context*/, const std::function<void()>& run) { run(); }

  /// Lets go of the scratch memory that earlier runs needed.
  virtual void release_scratch() {}

  /// The most memory that it has held on a device other than the CPU.
  virtual size_t peak_device_bytes() const { return 0; }
};

}  // namespace thaw::runtime
