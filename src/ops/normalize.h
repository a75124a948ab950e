#pragma once

#include "graph/op.h"

namespace thaw::ops {

struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  int64_t axis = -1;
  bool log = false;

  std::string_view name() const { return log ? "LogSoftmax" : "Softmax"; }
  std::string describe() const { return axis == -1 ? "" : text("{}", axis); }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Softmax&) const = default;
};

/// x / sqrt(max(sum of x^2 over the axes, epsilon))
struct L2Normalize {
  static constexpr std::string_view kName = "L2Normalize";
  Ints axes;
  double epsilon = 0;

  std::string describe() const { return join(axes, ","); }
  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const L2Normalize&) const = default;
};

/// (x - mean) / sqrt(variance + epsilon), with both taken over the axes. Layer, group and instance norm, and batch norm
/// in training mode, are this and then an Affine.
struct Standardize {
  static constexpr std::string_view kName = "Standardize";
  Ints axes;
  double epsilon = 0;

  std::string describe() const { return join(axes, ","); }
  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Standardize&) const = default;
};

/// x / (bias + alpha * sum of x^2 over the channels within `radius`)^beta
struct Lrn {
  static constexpr std::string_view kName = "Lrn";
  int64_t radius = 5;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Lrn&) const = default;
};

}  // namespace thaw::ops
