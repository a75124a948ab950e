// The loop around a cell.
#include "frontends/keras/layers/cells.h"
#include "ops/list.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/shape.h"

namespace thaw::keras {
namespace {

using ops::joined;
using ops::part;

struct Sequence {
  /// [batch, steps, ...]
  Expr values;
  std::optional<Expr> mask;
  /// Empty for zeros, or for those that a stateful layer has kept.
  Exprs initial_states;
};

struct Outcome {
  /// The last step's, or all in the order in which they were computed.
  Expr output;
  /// Empty unless the layer returns them.
  Exprs states;
  bool is_sequence = false;
};

Expr swap_first_axes(Expr x, int64_t rank) { return transpose(x, joined({1, 0}, part(iota(rank), 2))); }

Expr reversed(Expr x, int64_t axis) { return emit(ops::Reverse{}, {x, x.ints({axis})}); }

/// A masked step keeps the states. Its output is zeros if `blanks`, and else the one before.
struct Loop {
  const Cell& cell;
  /// [steps, batch, ...]
  Expr inputs;
  /// [steps, batch, 1...]
  std::optional<Expr> mask;
  bool blanks = false;

  /// The outputs of all steps, the last of them, and the last states.
  Exprs run(Expr first_output, const Exprs& states) const {
    enum : std::uint8_t { kStep, kCount, kInputs, kMask, kOutputs, kOutput, kStates };
    const int64_t first_weight = kStates + std::ssize(states);
    const Expr count = dim_of(inputs, 0);
    const Expr shape = shape_of(first_output);
    const Expr outputs = emit(ops::ListReserve{inputs.dtype()}, {count, shape});
    const Exprs start{count.scalar(0), count, inputs, mask.value_or(count), outputs, first_output};
    const Exprs end = ops::loop(
        joined(joined(start, states), cell.weights),
        [](const Exprs& now) { return binary(Less, now[kStep], now[kCount]); },
        [&](Exprs now) {
          const Exprs next = cell.next_states(gather(now[kInputs], now[kStep]), part(now, kStates, first_weight),
                                              part(now, first_weight));
          const auto unless_masked = [&](Expr value, const ops::Operand& otherwise) {
            return mask ? select(gather(now[kMask], now[kStep]), value, otherwise) : value;
          };
          for (size_t i = 0; i < next.size(); ++i) now[kStates + i] = unless_masked(next[i], now[kStates + i]);
          now[kOutput] = unless_masked(next[cell.output], blanks ? ops::Operand(0) : now[kOutput]);
          now[kOutputs] = emit(ops::ListSet{}, {now[kOutputs], now[kStep], now[kOutput]});
          now[kStep] = now[kStep] + 1;
          return now;
        });
    const Expr last = end[mask ? size_t{kOutput} : kStates + cell.output];
    return joined({emit(ops::ListGet{}, {end[kOutputs], range_to(count), shape}), last},
                  part(end, kStates, first_weight));
  }
};

/// `blanks` overrides the layer's own `zero_output_for_mask`.
Outcome run_layer(Context& c, const Sequence& sequence, std::optional<bool> blanks = std::nullopt) {
  const Cell cell = cell_of(c);
  const int64_t rank = cell.spatial_rank + 3;
  const bool channels_first = cell.spatial_rank > 0 && is_channels_first(c);
  const bool is_time_major = c.flag("time_major", false);
  const auto in_loop_order = [&](Expr x, int64_t x_rank) {
    x = emit(ops::EnsureShape{Shape(x_rank, -1)}, {x});
    if (!is_time_major) x = swap_first_axes(x, x_rank);
    return c.flag("go_backwards", false) ? reversed(x, 0) : x;
  };
  Loop loop{cell, in_loop_order(cast(sequence.values, c.dtype()), rank)};
  if (channels_first) loop.inputs = transpose(loop.inputs, joined(joined({0, 1}, part(iota(rank), 3)), {2}));
  if (sequence.mask) {
    const Expr mask = cast(*sequence.mask, DType::Bool);
    loop.mask = padded_to_rank(in_loop_order(mask, std::max<int64_t>(known_rank(mask), 2)), mask.integer(rank));
  }
  const bool own_blanks = c.flag("zero_output_for_mask", false);
  loop.blanks = blanks.value_or(own_blanks);

  const Exprs blank_states = cell.initial_states(zeros(slice(shape_of(loop.inputs), 1), c.dtype()));
  Exprs states = blank_states;
  const bool is_stateful = c.flag("stateful", false);
  require(sequence.initial_states.empty() || sequence.initial_states.size() == states.size(),
          "it has {} states, but is given {}", states.size(), sequence.initial_states.size());
  for (size_t i = 0; i < states.size(); ++i) {
    if (is_stateful) states[i] = c.translation().state(c.layer(), i, states[i].type()).last;
    if (sequence.initial_states.empty()) continue;
    Expr given = cast(sequence.initial_states[i], c.dtype());
    if (channels_first) given = transpose(given, ops::to_channels_last(rank - 1));
    given = broadcast_to(given, shape_of(blank_states[i]));
    // tf.keras starts a stateful layer from the given state only while its own is all zeros.
    const bool prefers_kept = is_stateful && c.version().has_tensorflow2_meaning() && !c.version().is_since(3);
    states[i] = prefers_kept
                    ? select(reduce(Reduction::Max, binary(NotEqual, states[i], 0), iota(rank - 1)), states[i], given)
                    : given;
  }

  const bool starts_blank = c.version().has_tensorflow2_meaning() || c.version().is_since(2, 3);
  const Exprs results = loop.run((starts_blank ? blank_states : states)[cell.output], states);
  const auto in_own_layout = [&](Expr x) {
    return channels_first ? transpose(x, ops::to_channels_first(rank - 1)) : x;
  };
  Outcome outcome{in_own_layout(results[1]), {}, c.flag("return_sequences", false)};
  if (outcome.is_sequence) {
    outcome.output = is_time_major ? results[0] : swap_first_axes(results[0], rank);
    if (channels_first) outcome.output = transpose(outcome.output, joined({0, 1, rank - 1}, part(iota(rank), 2, -1)));
  }
  for (size_t i = 0; i < states.size(); ++i) {
    if (is_stateful) c.translation().state(c.layer(), i, states[i].type()).last = results[2 + i];
    if (c.flag("return_state", false)) outcome.states.push_back(in_own_layout(results[2 + i]));
  }
  return outcome;
}

/// Keras 2 lists the initial states among the inputs.
Sequence sequence_of(Context& c) {
  Signals inputs = c.inputs();
  const Signals named = c.signals(c.argument(1, {"initial_state"}));
  Sequence sequence{inputs[0].value, inputs[0].mask};
  for (const Signal& state : inputs.size() > 1 ? part(inputs, 1) : named)
    sequence.initial_states.push_back(state.value);
  // Keras 3 finds the mask by itself only where the call has no other tensor.
  if (c.version().is_since(3) && !named.empty() && c.option("mask").is_null()) sequence.mask.reset();
  return sequence;
}

Signals with_states(Context& c, const Exprs& outputs, const Outcome& outcome) {
  const bool keeps_mask = outcome.is_sequence && !c.version().is_since(3, 16);
  Signals results;
  for (const Expr& output : outputs) results.push_back({output, keeps_mask ? c.inputs()[0].mask : std::nullopt});
  for (const Expr& state : outcome.states) results.push_back({state});
  return results;
}

Results recurrent(Context& c) {
  const Outcome outcome = run_layer(c, sequence_of(c));
  return with_states(c, {outcome.output}, outcome);
}

Exprs merged(Context& c, Expr forward, Expr backward) {
  if (c.option("merge_mode").is_null()) return {forward, backward};
  const std::string mode = c.word("merge_mode");
  if (mode == "concat") return {concat({forward, backward}, -1)};
  if (mode == "mul") return {forward * backward};
  require(mode == "sum" || mode == "ave", ErrorKind::Unsupported, "the merge_mode '{}' is not supported", mode);
  return {mode == "sum" ? forward + backward : (forward + backward) * 0.5};
}

Results bidirectional(Context& c) {
  const Sequence both = sequence_of(c);
  const int64_t half = std::ssize(both.initial_states) / 2;
  std::vector<Outcome> outcomes;
  for (const bool is_forward : {true, false}) {
    const Exprs states = is_forward ? part(both.initial_states, 0, half) : part(both.initial_states, half);
    c.within(c.part(is_forward ? "forward_layer" : "backward_layer"), [&](Context& inner) {
      const bool blanks = inner.flag("return_sequences", false) && c.version().has_tensorflow2_meaning();
      Outcome& outcome = outcomes.emplace_back(run_layer(inner, {both.values, both.mask, states}, blanks));
      if (!is_forward && outcome.is_sequence)
        outcome.output = reversed(outcome.output, inner.flag("time_major", false) ? 0 : 1);
    });
  }
  outcomes[0].states = joined(outcomes[0].states, outcomes[1].states);
  return with_states(c, merged(c, outcomes[0].output, outcomes[1].output), outcomes[0]);
}

/// A cell that is called as a layer takes one step.
Results single_step(Context& c) {
  const Cell cell = cell_of(c);
  Exprs states;
  for (const Signal& state : c.signals(c.argument(1, {"states"}))) states.push_back(state.value);
  require(states.size() == cell.state_count, "it has {} states, but is given {}", cell.state_count, states.size());
  const Exprs next = cell.next_states(c.real_input(), states, cell.weights);
  return joined({next[cell.output]}, next);
}

template <int kGates>
WeightCount gated(const Json& config) {
  return cell_weights(config, kGates);
}

}  // namespace

void add_recurrent_layers(Table& table) {
  table.begin("Recurrent");
  table.add("SimpleRNN", {.translate = recurrent, .count = gated<1>, .stores = {"cell"}});
  table.add("GRU CuDNNGRU", {.translate = recurrent, .count = gated<3>, .stores = {"cell"}});
  table.add("LSTM CuDNNLSTM ConvLSTM1D ConvLSTM2D ConvLSTM3D",
            {.translate = recurrent, .count = gated<4>, .stores = {"cell"}});
  table.add("RNN", {.translate = recurrent, .stores = {}});
  table.add("SimpleRNNCell GRUCell LSTMCell", {single_step, with_bias<2>});
  table.add("StackedRNNCells", single_step);
  table.begin("Wrappers");
  table.add("Bidirectional", bidirectional);
}

}  // namespace thaw::keras
