#pragma once

#include <string>

#include "graph/op.h"

namespace thaw::ops {

/// The products of the matrices in the last two axes. The axes before them are broadcast.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  bool transpose_a = false;
  bool transpose_b = false;

  std::string describe() const { return transpose_a || transpose_b ? text("{:d},{:d}", transpose_a, transpose_b) : ""; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const MatMul&) const = default;
};

/// An Einstein sum of one or two inputs. A pass turns it into MatMul once the ranks are known.
struct Einsum {
  static constexpr std::string_view kName = "Einsum";
  std::string equation;

  /// One character for each axis.
  struct Labels {
    std::vector<std::string> inputs;
    std::string output;
  };
  /// The equation for inputs of these ranks, with its ellipses spelled out as characters below ' '.
  Labels labels(const Ints& ranks) const;

  std::string describe() const { return equation; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Einsum&) const = default;
};

}  // namespace thaw::ops
