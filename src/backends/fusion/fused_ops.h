#pragma once

#include "backends/cpu/operators/separable.h"
#include "graph/op.h"
#include "ops/conv.h"
#include "ops/normalize.h"

// The ops that exist only in backends' plans. All are float32, and each always has a kernel.
namespace thaw::cpu {

/// (inputs...): a formula over inputs that are broadcast.
struct Pointwise {
  static constexpr std::string_view kName = "Pointwise";
  Formula formula;

  std::string describe() const { return text("{} steps", formula.steps.size()); }
  static OutputTypes infer(const Operands& in);
  bool operator==(const Pointwise&) const = default;
};

/// activation(product + bias + residual), where the product is a Conv, a ConvTranspose, or a MatMul with one matrix.
/// The inputs are the product's, whose weights are constant, then a bias, then the residual if there is one.
struct Layer {
  static constexpr std::string_view kName = "Layer";
  Op product;
  Activation activation;
  bool has_residual = false;
  /// Whether Winograd's method may compute it: see exactness.h.
  bool may_round = false;

  size_t bias_input() const;

  std::string describe() const;
  OutputTypes infer(const Operands& in) const { return product.infer(in); }
  bool operator==(const Layer&) const = default;
};

/// (x, then the weights and bias of each stage that there is, then the residual if there is one), for known shapes.
struct SeparableBlock {
  static constexpr std::string_view kName = "SeparableBlock";
  Separable block;
  bool has_residual = false;

  OutputTypes infer(const Operands& in) const;
};

/// (the inputs of each part in turn): a Concat along the channels, for known shapes, in which the parts that are layers
/// write straight into their places.
struct JoinedLayers {
  static constexpr std::string_view kName = "JoinedLayers";
  struct Part {
    /// Absent for a tensor that is copied.
    std::optional<Layer> layer;
    size_t inputs = 1;
    int64_t channels = 0;
  };
  std::vector<Part> parts;
  Shape shape;

  OutputTypes infer(const Operands&) const { return {Type::of(DType::Float32, shape)}; }
};

/// (x, scale, shift): Standardize over the last axis, then an Affine along it.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  float epsilon = 0;

  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  bool operator==(const LayerNorm&) const = default;
};

/// Whether `axes` is the last axis of this type and no other.
bool is_last_axis(const Ints& axes, const Type& type);

/// Whether the convolution operators take this window. They write padding out, so it must not be absurdly wide.
bool is_supported(const ops::Window& window);

/// Whether this is a Conv or a ConvTranspose of a kind that the CPU's operators take.
bool has_operator(const Op& op);

/// The same windows over three axes. Absent where there are more.
std::optional<Windows> windows_of(int64_t batch, const ops::Sliding& sliding);

}  // namespace thaw::cpu
