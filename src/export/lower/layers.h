// Finds the ops of export/layer_ops.h.

#pragma once

#include "export/layer_ops.h"
#include "export/lower/rules.h"

namespace thaw::exporting {

void find_layer_norms(Graph& graph);
/// Makes a Recurrence of each loop that is an LSTM or a GRU, if the target's layer can do its work.
void find_recurrent_layers(Graph& graph, const Target& target);

/// What a loop asks of a recurrent layer.
struct RecurrentNeeds {
  Recurrence::Cell cell;
  bool has_fixed_weights = false;
  bool has_fixed_batch = false;
  /// Whether some sequences may end before the last step.
  bool is_masked = false;
  bool reads_last_cell_state = false;
};
bool has_layer_for(const RecurrentNeeds& needs, const Target& target);

/// x[steps, batch, ...] at places[batch, steps'], as [steps', batch, ...].
Expr at_steps(Expr x, Expr places);

/// The body of a While, with a way to the values outside.
struct LoopBody {
  const Node& loop;
  const Graph& graph;
  Builder& outside;

  /// Which argument a value is.
  std::optional<size_t> argument(const Value* value) const;
  /// What a value is outside, if it is the same in every step.
  std::optional<Expr> invariant(const Value* value) const;
};

/// The arithmetic of one step.
struct RecurrentCell {
  Recurrence op;
  /// What the step reads of the sequence.
  const Value* input = nullptr;
  /// The arguments that hold the states, and the states that the cell computes.
  std::vector<const Value*> states;
  std::vector<const Value*> next_states;
  /// The three that a Recurrence takes, outside the loop.
  Exprs weights;
};

/// The cell, if this is the hidden state that one computes.
std::optional<RecurrentCell> cell_behind(const Value* hidden, const LoopBody& body);

}  // namespace thaw::exporting
