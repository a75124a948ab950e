#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/operators/product.h"
#include "backends/fusion/windows.h"
#include "core/shape.h"

namespace thaw::cpu {

using fusion::WindowAxis;
using fusion::Windows;

/// No size may be zero. The weights are [z, y, x, inputs / groups, outputs].
struct ConvShape {
  Windows windows;
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t groups = 1;
  /// The floats that are left alone after each pixel that is written, since they are other layers' channels.
  int64_t gap = 0;
};

/// output = activation(input * weights + bias + residual)
struct ConvOperands {
  const float* input = nullptr;
  /// As Convolution::pack left them.
  const float* weights = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  float* output = nullptr;
};

/// How an operator wants its weights.
struct Packing {
  /// In floats. Zero where the operator reads the weights as they are.
  int64_t size = 0;
  /// Two operators pack the same weights alike if their keys are equal.
  Ints key;
};

/// One way to compute a convolution of one shape.
class Convolution {
 public:
  virtual ~Convolution() = default;

  virtual Packing packing() const { return {}; }
  virtual void pack(const float* /*weights*/, float* /*packed*/, Workers&) const {}
  virtual void run(const ConvOperands& operands, Workers& workers) const = 0;
  /// For a dense product, which takes any positive number of rows with the same packed weights. Others give false.
  virtual bool set_rows(int64_t /*rows*/) { return false; }
};

/// Whether a padded copy of so many floats is in proportion to the input and the output. Where it is not, nearly all
/// taps fall on padding, which the reference kernel skips.
bool is_in_proportion(double padded_floats, const ConvShape& shape);

/// Whether each group has one input and less than a vector of outputs. Larger groups are better off as products.
bool runs_depthwise(const ConvShape& shape);

/// Whether the operators below take this shape: its padding is in proportion, and no step is too long to be stopped.
bool is_tractable(const ConvShape& shape);

/// The way that the cost model expects to be fastest. Null for a shape that is not tractable.
std::unique_ptr<Convolution> make_convolution(const ConvShape& shape, Activation activation, bool allow_winograd);

/// As a product whose rows are the windows, read in place. It takes any tractable shape.
std::unique_ptr<Convolution> make_direct(const ConvShape& shape, Activation activation);

/// `rows` by `depth`, times weights that are [depth, columns] or, if `transposed`, [columns, depth].
std::unique_ptr<Convolution> make_dense(int64_t rows, int64_t depth, int64_t columns, bool transposed,
                                        Activation activation);

/// The same for a handful of weights. Null for more.
std::unique_ptr<Convolution> make_narrow_dense(int64_t rows, int64_t depth, int64_t columns, bool transposed,
                                               Activation activation);

/// For one input channel in each group. It takes no residual and leaves no gap.
std::unique_ptr<Convolution> make_depthwise(const ConvShape& shape, Activation activation);

/// Roughly how many cycles this form takes. Absent where it does not apply.
std::optional<int64_t> winograd_cycles(const ConvShape& shape, WinogradForm form);
std::unique_ptr<Convolution> make_winograd(const ConvShape& shape, Activation activation, WinogradForm form);

/// A transposed convolution is one product for each output within a stride. This allows 64 by 64.
constexpr int64_t kMostPhases = 4096;

/// The gradient of the convolution `shape` with respect to its input: it reads that convolution's output and writes
/// its input. There is one group. Null for too many phases, or padding that is out of proportion.
std::unique_ptr<Convolution> make_transposed(const ConvShape& shape, Activation activation);

/// The same for wide kernels that write few channels, as in a vocoder's last layer. Null for other shapes.
std::unique_ptr<Convolution> make_overlap_add(const ConvShape& shape, Activation activation);

}  // namespace thaw::cpu
