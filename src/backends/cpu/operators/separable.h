#pragma once

#include "backends/cpu/operators/convolution.h"

namespace thaw::cpu {

/// A depthwise convolution of pictures with a pointwise one before it, after it, or both: MobileNet's blocks. The
/// three go down the picture together, so the wide tensors between them are never more than a few rows in the cache.
struct Separable {
  static constexpr int64_t kTallestKernel = 7;

  struct Stage {
    /// The channels that the stage writes. Zero where there is no such stage.
    int64_t outputs = 0;
    Activation activation;

    bool operator==(const Stage&) const = default;
  };

  struct Parameters {
    /// Packed by pack_matrix() for a pointwise stage.
    const float* weights = nullptr;
    const float* bias = nullptr;
  };

  struct Operands {
    const float* input = nullptr;
    Parameters expand;
    Parameters depthwise;
    Parameters project;
    /// Added before the activation of `project`.
    const float* residual = nullptr;
    float* output = nullptr;
  };

  /// Those of the depthwise stage.
  Windows windows;
  int64_t inputs = 0;
  Stage expand;
  Stage depthwise;
  Stage project;

  /// Whether this is expected to beat the stages run one after the other.
  bool pays(int threads) const;
  void run(const Operands& operands, Workers& workers) const;
};

}  // namespace thaw::cpu
