// The block cells and beam search, spelled out, so that they share the kernels of every other recurrent network.
#include "frontends/tensorflow/translate/table.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using enum ops::Unary::Kind;

constexpr size_t kLstmOutputs = 7;
constexpr size_t kCellOutput = 1;
constexpr size_t kHiddenOutput = 6;

/// `in` is x, the cell state, the hidden state, the weights, three peepholes and the bias.
/// Gives the input gate, the cell state, the forget and output gates, the candidate, tanh(cell state) and the hidden
/// state.
Exprs lstm_step(const Context& c, const Exprs& in) {
  const bool is_v2 = c.op().ends_with("V2");
  const double limit = c.attrs().real("cell_clip", is_v2 ? 0 : 3);
  const auto with_peephole = [&](Expr gate, Expr cell, size_t weights) {
    return c.attrs().flag("use_peephole", false) ? gate + cell * in[weights] : gate;
  };
  const Exprs gates = split(matmul(concat({in[0], in[2]}, 1), in[3]) + in[7], 1, 4);
  const Expr forget_sum = is_v2 ? gates[1] : gates[2] + c.attrs().real("forget_bias", 1);
  const Expr input = unary(Sigmoid, with_peephole(gates[0], in[1], 4));
  const Expr forget = unary(Sigmoid, with_peephole(forget_sum, in[1], 5));
  const Expr candidate = unary(Tanh, gates[is_v2 ? 2 : 1]);
  Expr cell = candidate * input + in[1] * forget;
  if (limit > 0) cell = emit(ops::Clamp{-limit, limit}, {cell});
  const Expr output = unary(Sigmoid, with_peephole(gates[3], cell, 6));
  const Expr squashed = unary(Tanh, cell);
  return {input, cell, forget, output, candidate, squashed, squashed * output};
}

/// The loop carries the op's nine inputs, then the step, then a list for each output. Steps not run leave zeros.
Results block_lstm(Context& c) {
  constexpr size_t kStep = 9;
  Exprs values = c.inputs(0, kStep);
  const Expr steps = dim_of(values[1], 0);
  const Expr state_shape = shape_of(values[2]);
  values.push_back(values[0].scalar(0));
  values.insert(values.end(), kLstmOutputs, emit(ops::ListReserve{values[1].dtype()}, {steps, state_shape}));
  const Exprs ends = ops::loop(
      values, [&](const Exprs& now) { return binary(ops::Binary::Kind::Less, now[kStep], now[0]); },
      [&](Exprs now) {
        const Exprs outputs = lstm_step(c, ops::joined({gather(now[1], now[kStep])}, ops::part(now, 2, kStep)));
        for (size_t i = 0; i < kLstmOutputs; ++i)
          now[kStep + 1 + i] = emit(ops::ListSet{}, {now[kStep + 1 + i], now[kStep], outputs[i]});
        now[2] = outputs[kCellOutput];
        now[3] = outputs[kHiddenOutput];
        now[kStep] = now[kStep] + 1;
        return now;
      });
  Exprs results = ops::part(ends, kStep + 1);
  for (Expr& list : results) list = emit(ops::ListGet{}, {list, range_to(steps), state_shape});
  return results;
}

Results gru_step(Context& c) {
  const Expr x = c.input(0);
  const Expr hidden = c.input(1);
  const Exprs gates = split(unary(Sigmoid, matmul(concat({x, hidden}, 1), c.input(2)) + c.input(4)), 1, 2);
  const Expr candidate = unary(Tanh, matmul(concat({x, hidden * gates[0]}, 1), c.input(3)) + c.input(5));
  return Exprs{gates[0], gates[1], candidate, gates[1] * (hidden - candidate) + candidate};
}

/// (tokens[time, batch, beams], their parent beams, lengths[batch], end token): each beam of a search, followed back
/// from its last step. All after its length or its first end token is the end token.
Results gather_tree(Context& c) {
  using enum ops::Binary::Kind;
  enum : std::uint8_t { kStep, kBeams, kPath, kTokens, kParents, kLengths };
  const Expr tokens = c.input(0);
  const Expr lengths = expand_dims(cast(c.input(2), DType::Int64), 1);
  const Expr steps = dim_of(tokens, 0);
  const Expr step_shape = slice(shape_of(tokens), 1);
  const Expr beams = broadcast_to(cast(range_to(dim_of(tokens, 2)), tokens.dtype()), step_shape);
  const Exprs ends = ops::loop(
      {steps - 1, beams, emit(ops::ListReserve{tokens.dtype()}, {steps, step_shape}), tokens, c.input(1), lengths},
      [](const Exprs& now) { return binary(GreaterEqual, now[kStep], 0); },
      [](Exprs now) {
        const auto of_beams = [&](Expr all) {
          return emit(ops::Gather{1}, {gather(all, now[kStep]), now[kBeams], all.integer(1)});
        };
        now[kPath] = emit(ops::ListSet{}, {now[kPath], now[kStep], of_beams(now[kTokens])});
        now[kBeams] = select(binary(Less, now[kStep], now[kLengths]), of_beams(now[kParents]), now[kBeams]);
        now[kStep] = now[kStep] - 1;
        return now;
      });
  const Expr path = emit(ops::ListGet{}, {ends[kPath], range_to(steps), step_shape});
  const Expr ends_so_far =
      emit(ops::Cumulative{}, {cast(binary(Equal, path, c.input(3)), DType::Int32), path.integer(0)});
  const Expr goes_on =
      binary(And, binary(Equal, ends_so_far, 0), binary(Less, reshape(range_to(steps), {-1, 1, 1}), lengths));
  return select(goes_on, path, c.input(3));
}

}  // namespace

void add_recurrent_ops(Table& table) {
  table.add("GatherTree Addons>GatherTree", gather_tree);
  table.add("LSTMBlockCell", [](Context& c) { return lstm_step(c, c.inputs(0, 8)); });
  table.add("BlockLSTM BlockLSTMV2", block_lstm);
  table.add("GRUBlockCell", gru_step);
}

}  // namespace thaw::tf
