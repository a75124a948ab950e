#pragma once

#include "frontends/keras/layers/common.h"

namespace thaw::keras {

/// One step of a recurrent layer. It reads its weights as arguments, since it runs inside a loop.
struct Cell {
  Exprs weights;
  /// Zeros for each state, from the first step's input.
  std::function<Exprs(Expr x)> initial_states;
  std::function<Exprs(Expr x, const Exprs& states, const Exprs& weights)> next_states;
  size_t state_count = 1;
  /// Which state is also the output.
  size_t output = 0;
  /// Of the input and the states. The cell itself is channels-last.
  int64_t spatial_rank = 0;
};

/// Of a cell, or of a layer that has a cell's options in its own config.
Cell cell_of(Context& c);

WeightCount cell_weights(const Json& config, int gates);

}  // namespace thaw::keras
