// A Recurrence as the layers of OpenVINO and TFLite. Neither is given lengths, with which OpenVINO would make a loop
// again. So every sequence runs to the end, and its last hidden state is picked from the outputs.

#include "export/lower/layers.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using Cell = Recurrence::Cell;

/// The gates that lie along axis 1, in this order.
Exprs gates_in_order(Expr all, const Ints& order) {
  const Exprs gates = split(all, 1, std::ssize(order));
  Exprs ordered;
  for (const int64_t gate : order) ordered.push_back(gates[gate]);
  return ordered;
}

Expr summed_biases(const In& in) {
  const Exprs halves = split(in[3], 1, 2);
  return halves[0] + halves[1];
}

/// The outputs [steps, batch, units], and an LSTM's last cell state.
Exprs run_batch_first(Cell cell, const In& in) {
  Exprs operands{transpose(in[0], {1, 0, 2})};
  for (const Expr& gates : {in[1], in[2], summed_biases(in)})
    operands.push_back(cell == Cell::Lstm ? concat(gates_in_order(gates, {2, 0, 3, 1}), 1) : gates);
  if (cell == Cell::GruResetAfter) {
    const Exprs biases = split(in[3], 1, 6);
    operands.back() = concat({biases[0] + biases[3], biases[1] + biases[4], biases[2], biases[5]}, 1);
  }
  for (const Expr& state : ops::part(in, Recurrence::kFirstState)) operands.push_back(transpose(state, {1, 0, 2}));
  const Exprs results = emit_all(BatchFirstRecurrence{cell}, operands);
  return {transpose(squeeze(results[0], {1}), {1, 0, 2}), transpose(results.back(), {1, 0, 2})};
}

/// The outputs. The layer does not give its last cell state, and nothing reads the first one that stands in for it.
Exprs run_gatewise(const In& in) {
  Exprs operands{in[0]};
  for (const Expr& gates : {in[1], in[2], summed_biases(in)}) {
    for (const Expr& gate : gates_in_order(gates, {0, 2, 3, 1})) operands.push_back(squeeze(gate, {0}));
  }
  for (const Expr& state : ops::part(in, Recurrence::kFirstState)) operands.push_back(squeeze(state, {0}));
  return {emit(GatewiseLstm{}, operands), in.back()};
}

Exprs from_recurrence(const Recurrence& op, const In& in) {
  const bool is_batch_first = in.target->recurrent_layer == Target::RecurrentLayer::BatchFirst;
  const Exprs layer = is_batch_first ? run_batch_first(op.cell, in) : run_gatewise(in);
  Exprs results{expand_dims(layer[0], 1), at_steps(layer[0], expand_dims(in[Recurrence::kLengths] - 1, 1))};
  if (op.cell == Cell::Lstm) results.push_back(layer[1]);
  return results;
}

}  // namespace

bool has_layer_for(const RecurrentNeeds& needs, const Target& target) {
  switch (target.recurrent_layer) {
    case Target::RecurrentLayer::WithLengths: return true;
    case Target::RecurrentLayer::BatchFirst:
      return needs.has_fixed_weights && !(needs.is_masked && needs.reads_last_cell_state);
    case Target::RecurrentLayer::GatewiseLstm:
      // Its states are variables, for which TFLite sets memory aside once. With a mask, a loop is faster.
      return needs.cell == Cell::Lstm && needs.has_fixed_weights && needs.has_fixed_batch && !needs.is_masked &&
             !needs.reads_last_cell_state;
  }
  return false;
}

Rules sequence_rules() { return {rule(from_recurrence)}; }

}  // namespace thaw::exporting
