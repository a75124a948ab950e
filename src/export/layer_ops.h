// Whole layers, for the formats that have them. Their runtimes run these faster than the formulas.

#pragma once

#include "graph/graph.h"

namespace thaw::exporting {

/// (x, scale, shift), in float32. It standardizes the last axis, along which the two vectors lie.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  double epsilon = 0;

  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  bool operator==(const LayerNorm&) const = default;
};

/// (x[steps, batch, inputs], weights[1, gates * units, inputs], recurrent weights[1, gates * units, units], both their
/// biases[1, 2 * gates * units], int32 lengths[batch], states[1, batch, units]...) -> (outputs[steps, 1, batch, units],
/// last states...). Outputs past a length are zeros. No size or length may be 0.
struct Recurrence {
  enum class Cell : std::uint8_t {
    Lstm,           ///< The input, output, forget and candidate gates; the hidden state, then the cell's.
    Gru,            ///< The update, reset and candidate gates.
    GruResetAfter,  ///< The reset gate scales the recurrent product, not the state.
  };
  static constexpr std::string_view kName = "Recurrence";
  static constexpr size_t kLengths = 4;
  static constexpr size_t kFirstState = 5;
  Cell cell;

  static OutputTypes infer(const Operands& in) {
    OutputTypes types{{DType::Float32, Dims{in[0].dim(0), 1, in[0].dim(1), in[2].dim(2)}}};
    types.resize(1 + in.size() - kFirstState, {DType::Float32, Dims{1, in[0].dim(1), in[2].dim(2)}});
    return types;
  }
  bool operator==(const Recurrence&) const = default;
};

/// (x[batch, steps, inputs], weights[1, gates * units, inputs], recurrent weights[1, gates * units, units],
/// biases[1, gates * units], states[batch, 1, units]...) -> (outputs[batch, 1, steps, units], last states...). An
/// LSTM's gates are the forget, input, candidate and output ones. With GruResetAfter, a fourth bias is for the reset
/// product.
struct BatchFirstRecurrence {
  static constexpr std::string_view kName = "Recurrence";
  static constexpr size_t kFirstState = 4;
  Recurrence::Cell cell;

  static OutputTypes infer(const Operands& in) {
    OutputTypes types{{DType::Float32, Dims{in[0].dim(0), 1, in[0].dim(1), in[2].dim(2)}}};
    types.resize(1 + in.size() - kFirstState, {DType::Float32, Dims{in[0].dim(0), 1, in[2].dim(2)}});
    return types;
  }
  bool operator==(const BatchFirstRecurrence&) const = default;
};

/// (x[steps, batch, inputs], 4 weights[units, inputs], 4 recurrent weights[units, units], 4 biases[units], two
/// states[batch, units]) -> outputs[steps, batch, units]. The gates are the input, forget, candidate and output ones.
struct GatewiseLstm {
  static constexpr std::string_view kName = "Recurrence";
  static constexpr size_t kFirstBias = 9;
  static constexpr size_t kFirstState = 13;

  static OutputTypes infer(const Operands& in) {
    return {{DType::Float32, Dims{in[0].dim(0), in[0].dim(1), in[1].dim(0)}}};
  }
  bool operator==(const GatewiseLstm&) const = default;
};

}  // namespace thaw::exporting
