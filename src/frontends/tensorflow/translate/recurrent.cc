// The block cells and beam search, as canonical ops, so that they share the kernels of every other recurrent network.
#include "frontends/tensorflow/translate/table.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using enum ops::Unary::Kind;

/// Hands out a loop's values one after another, to fill the fields of a struct.
class Unpacker {
 public:
  explicit Unpacker(const Exprs& values) : values_(values) {}

  Expr next() { return values_.at(position_++); }
  Exprs rest() const { return ops::part(values_, position_); }

 private:
  const Exprs& values_;
  int64_t position_ = 0;
};

/// The inputs of LSTMBlockCell, in its order.
struct LstmInputs {
  Expr x;
  Expr cell_state;
  Expr hidden_state;
  Expr weights;
  Expr input_peephole;
  Expr forget_peephole;
  Expr output_peephole;
  Expr bias;

  static LstmInputs unpack(Unpacker& from) {
    return {from.next(), from.next(), from.next(), from.next(), from.next(), from.next(), from.next(), from.next()};
  }
  Exprs pack() const {
    return {x, cell_state, hidden_state, weights, input_peephole, forget_peephole, output_peephole, bias};
  }
};

/// The outputs of LSTMBlockCell, in its order.
struct LstmOutputs {
  static constexpr size_t kCount = 7;

  Expr input_gate;
  Expr cell_state;
  Expr forget_gate;
  Expr output_gate;
  Expr candidate;
  Expr tanh_of_cell_state;
  Expr hidden_state;

  Exprs pack() const {
    return {input_gate, cell_state, forget_gate, output_gate, candidate, tanh_of_cell_state, hidden_state};
  }
};

/// The four gates before their peepholes and activations.
struct GateSums {
  Expr input;
  Expr forget;
  Expr candidate;
  Expr output;
};

bool is_v2(const Context& c) { return c.op().ends_with("V2"); }

GateSums gate_sums(const Context& c, const LstmInputs& in) {
  const Exprs quarters = split(matmul(concat({in.x, in.hidden_state}, 1), in.weights) + in.bias, 1, 4);
  if (is_v2(c)) return {.input = quarters[0], .forget = quarters[1], .candidate = quarters[2], .output = quarters[3]};
  const double forget_bias = c.attrs().real("forget_bias", 1);
  return {.input = quarters[0], .forget = quarters[2] + forget_bias, .candidate = quarters[1], .output = quarters[3]};
}

LstmOutputs lstm_step(const Context& c, const LstmInputs& in) {
  const double cell_clip = c.attrs().real("cell_clip", is_v2(c) ? 0 : 3);
  const bool use_peephole = c.attrs().flag("use_peephole", false);
  const auto gate = [&](Expr sum, Expr cell_state, Expr peephole) {
    return unary(Sigmoid, use_peephole ? sum + cell_state * peephole : sum);
  };

  const GateSums sums = gate_sums(c, in);
  const Expr input_gate = gate(sums.input, in.cell_state, in.input_peephole);
  const Expr forget_gate = gate(sums.forget, in.cell_state, in.forget_peephole);
  const Expr candidate = unary(Tanh, sums.candidate);
  Expr cell_state = candidate * input_gate + in.cell_state * forget_gate;
  if (cell_clip > 0) cell_state = emit(ops::Clamp{-cell_clip, cell_clip}, {cell_state});
  const Expr output_gate = gate(sums.output, cell_state, in.output_peephole);
  const Expr squashed = unary(Tanh, cell_state);
  return {input_gate, cell_state, forget_gate, output_gate, candidate, squashed, squashed * output_gate};
}

Results lstm_block_cell(Context& c) {
  const Exprs inputs = c.inputs(0, 8);
  Unpacker unpacker(inputs);
  return lstm_step(c, LstmInputs::unpack(unpacker)).pack();
}

/// What the loop of a BlockLSTM carries. It begins with the op's nine inputs.
struct LstmLoop {
  Expr step_limit;
  /// Here x holds every step.
  LstmInputs cell;
  Expr step;
  /// A list for each output of the cell.
  Exprs histories;

  static LstmLoop unpack(const Exprs& values) {
    Unpacker from(values);
    return {from.next(), LstmInputs::unpack(from), from.next(), from.rest()};
  }
  Exprs pack() const { return ops::joined(ops::joined({step_limit}, cell.pack()), ops::joined({step}, histories)); }
};

LstmLoop advance(const Context& c, LstmLoop loop) {
  LstmInputs inputs = loop.cell;
  inputs.x = gather(loop.cell.x, loop.step);
  const LstmOutputs outputs = lstm_step(c, inputs);
  const Exprs in_order = outputs.pack();
  for (size_t i = 0; i < in_order.size(); ++i) {
    loop.histories[i] = emit(ops::ListSet{}, {loop.histories[i], loop.step, in_order[i]});
  }
  loop.cell.cell_state = outputs.cell_state;
  loop.cell.hidden_state = outputs.hidden_state;
  loop.step = loop.step + 1;
  return loop;
}

/// The steps beyond the limit are not run, and leave zeros.
Results block_lstm(Context& c) {
  const Exprs inputs = c.inputs(0, 9);
  Unpacker unpacker(inputs);
  const Expr step_limit = unpacker.next();
  const LstmInputs cell = LstmInputs::unpack(unpacker);
  const Expr steps = dim_of(cell.x, 0);
  const Expr state_shape = shape_of(cell.cell_state);
  const Expr no_history = emit(ops::ListReserve{cell.x.dtype()}, {steps, state_shape});
  const LstmLoop start{step_limit, cell, step_limit.scalar(0), Exprs(LstmOutputs::kCount, no_history)};

  const auto goes_on = [](const Exprs& values) {
    const LstmLoop loop = LstmLoop::unpack(values);
    return binary(Less, loop.step, loop.step_limit);
  };
  const auto step = [&](const Exprs& values) { return advance(c, LstmLoop::unpack(values)).pack(); };
  const LstmLoop end = LstmLoop::unpack(ops::loop(start.pack(), goes_on, step));

  Exprs results;
  for (const Expr history : end.histories) {
    results.push_back(emit(ops::ListGet{}, {history, range_to(steps), state_shape}));
  }
  return results;
}

Results gru_block_cell(Context& c) {
  const Expr x = c.input(0);
  const Expr hidden_state = c.input(1);
  const Expr gate_weights = c.input(2);
  const Expr candidate_weights = c.input(3);
  const Expr gate_bias = c.input(4);
  const Expr candidate_bias = c.input(5);

  const Exprs gates = split(unary(Sigmoid, matmul(concat({x, hidden_state}, 1), gate_weights) + gate_bias), 1, 2);
  const Expr reset_gate = gates[0];
  const Expr update_gate = gates[1];
  const Expr candidate =
      unary(Tanh, matmul(concat({x, hidden_state * reset_gate}, 1), candidate_weights) + candidate_bias);
  return Exprs{reset_gate, update_gate, candidate, update_gate * (hidden_state - candidate) + candidate};
}

/// What the loop of a GatherTree carries, from the last step to the first.
struct BeamLoop {
  Expr step;
  /// [batch, beams]: the beam that each path runs through at this step.
  Expr beams;
  /// A list of the paths' tokens at each step.
  Expr paths;
  /// Both [time, batch, beams].
  Expr tokens;
  Expr parents;
  /// [batch, 1]
  Expr lengths;

  static BeamLoop unpack(const Exprs& values) {
    Unpacker from(values);
    return {from.next(), from.next(), from.next(), from.next(), from.next(), from.next()};
  }
  Exprs pack() const { return {step, beams, paths, tokens, parents, lengths}; }
};

BeamLoop step_back(BeamLoop loop) {
  const auto on_paths = [&](Expr table) {
    return emit(ops::Gather{.batch_dims = 1}, {gather(table, loop.step), loop.beams, table.integer(1)});
  };
  loop.paths = emit(ops::ListSet{}, {loop.paths, loop.step, on_paths(loop.tokens)});
  loop.beams = select(binary(Less, loop.step, loop.lengths), on_paths(loop.parents), loop.beams);
  loop.step = loop.step - 1;
  return loop;
}

/// Each beam of a search, followed back from its last step. All after its length or its first end token is the end
/// token.
Results gather_tree(Context& c) {
  const Expr tokens = c.input(0);
  const Expr parents = c.input(1);
  const Expr lengths = expand_dims(cast(c.input(2), DType::Int64), 1);
  const Expr end_token = c.input(3);
  const Expr steps = dim_of(tokens, 0);
  const Expr step_shape = slice(shape_of(tokens), 1);

  const Expr beams = broadcast_to(cast(range_to(dim_of(tokens, 2)), tokens.dtype()), step_shape);
  const Expr no_paths = emit(ops::ListReserve{tokens.dtype()}, {steps, step_shape});
  const BeamLoop start{steps - 1, beams, no_paths, tokens, parents, lengths};
  const auto goes_on = [](const Exprs& values) { return binary(GreaterEqual, BeamLoop::unpack(values).step, 0); };
  const auto step = [](const Exprs& values) { return step_back(BeamLoop::unpack(values)).pack(); };
  const BeamLoop end = BeamLoop::unpack(ops::loop(start.pack(), goes_on, step));
  const Expr paths = emit(ops::ListGet{}, {end.paths, range_to(steps), step_shape});

  const Expr is_end = cast(binary(Equal, paths, end_token), DType::Int32);
  const Expr is_before_end = binary(Equal, emit(ops::Cumulative{}, {is_end, paths.integer(0)}), 0);
  const Expr is_within_length = binary(Less, reshape(range_to(steps), {-1, 1, 1}), lengths);
  return select(binary(And, is_before_end, is_within_length), paths, end_token);
}

}  // namespace

void add_recurrent_ops(Table& table) {
  table.add("GatherTree Addons>GatherTree", gather_tree);
  table.add("LSTMBlockCell", lstm_block_cell);
  table.add("BlockLSTM BlockLSTMV2", block_lstm);
  table.add("GRUBlockCell", gru_block_cell);
}

}  // namespace thaw::tf
