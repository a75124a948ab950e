#pragma once

#include <algorithm>
#include <memory>

#include "backends/cpu/operators/workers.h"
#include "backends/cpu/plan/packed_weights.h"
#include "runtime/backend.h"

// Turns a node with known shapes into an operator, and wraps that as a kernel of the runtime.
namespace thaw::cpu {

using KernelPtr = std::unique_ptr<runtime::Kernel>;

struct NoResizing {
  bool operator()(const Node& /*node*/) const { return false; }
};

struct Request : runtime::KernelRequest {
  Workers& workers;
  PackedWeights& weights;
  bool winograd;

  Shape input_shape(size_t index) const { return *inputs[index].shape(); }
  Shape output_shape() const { return *outputs[0].shape(); }
  bool has_empty_input() const {
    return std::ranges::any_of(inputs, [](const Type& type) { return element_count(*type.shape()) == 0; });
  }

  /// `prepare(op)` if the node's op is one of these, else null.
  template <class... Ops, class Prepare>
  KernelPtr for_one_of(const Prepare& prepare) const {
    KernelPtr found;
    const auto attempt = [&](const auto* op) {
      if (op) found = prepare(*op);
    };
    (attempt(node.as<Ops>()), ...);
    return found;
  }

  /// A kernel that calls `run(inputs, outputs, workers)`. Its output may replace any input from `first_overwritable`
  /// on. `resize(node)` is Kernel::resize.
  template <class Run, class Resize = NoResizing>
  KernelPtr kernel(Run run, size_t first_overwritable = SIZE_MAX, Resize resize = {}) const {
    struct Wrapper final : runtime::Kernel {
      Wrapper(Run body, Workers& workers, size_t first, Resize adapt)
          : body(std::move(body)), workers(workers), first_overwritable(first), adapt(std::move(adapt)) {}
      bool may_overwrite(size_t input) const override { return input >= first_overwritable; }
      void run(Inputs in, Outputs out) override { body(in, out, workers); }
      bool resize(const Node& resized) override { return adapt(resized); }

      Run body;
      Workers& workers;
      size_t first_overwritable;
      Resize adapt;
    };
    return std::make_unique<Wrapper>(std::move(run), workers, first_overwritable, std::move(resize));
  }

  /// The same for an operator from one tensor to another of its dtype.
  template <class T = float, class Operator>
  KernelPtr unary_kernel(const Operator& op) const {
    return kernel(
        [op](Inputs in, Outputs out, Workers& workers) { op.run(in[0].data<T>(), out[0].data<T>(), workers); });
  }
};

// Each gives null for an op that is not of its family, and for a case that is left to the reference kernel.

/// Ops that move or pick elements, and pools.
KernelPtr prepare_movement(const Request& request);
/// Formulas, casts, and the functions of float64.
KernelPtr prepare_elementwise(const Request& request);
/// Eight-bit layers and the ops between levels and floats, and products of int32 that fit 16 bits.
KernelPtr prepare_integer(const Request& request);
/// Solvers, and products in other dtypes than float32.
KernelPtr prepare_linear_algebra(const Request& request);
/// Fourier transforms.
KernelPtr prepare_signal(const Request& request);
/// Reductions over the last axes that are not done in float32.
KernelPtr prepare_wide_reduction(const Request& request);
/// Convolutions, matrix products and attention whose output is float32.
KernelPtr prepare_product(const Request& request);
/// All else whose output is float32.
KernelPtr prepare_arithmetic(const Request& request);
/// Large nodes that none of the above takes, and whose reference kernel can run on several threads.
KernelPtr prepare_in_pieces(const Request& request);

}  // namespace thaw::cpu
