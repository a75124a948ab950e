// While(counters, states, lists) {cell}  ->  Recurrence, where the loop does nothing else. A mask may skip steps.

#include "export/lower/layers.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/shape.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;

/// A value of the body: `computed`, unless the step is skipped.
struct Masked {
  const Value* computed = nullptr;
  const Value* otherwise = nullptr;
  const Value* condition = nullptr;
  bool skips_if_true = false;
};

Masked masked(const Value* value) {
  const Node& node = value->producer();
  if (!node.is<ops::Select>()) return {value};
  const bool skips_if_true = !node.input(1)->made_by<ops::Binary>();
  return {node.input(skips_if_true ? 2 : 1), node.input(skips_if_true ? 1 : 2), node.input(0), skips_if_true};
}

bool is_zeros(const Value* value, const LoopBody& body) {
  if (const std::optional<Expr> outer = body.invariant(value)) value = outer->value();
  return passes::is_all(value, 0) || passes::is_all(passes::input_of<ops::Broadcast>(value), 0);
}

/// Whether a value is the number of the step, in the body or in the condition.
bool is_step(const Value* value, const LoopBody& region) {
  const std::optional<size_t> index = region.argument(value);
  if (!index || !is_index(value->dtype()) || passes::scalar_of(region.loop.input(*index)) != 0) return false;
  const Graph& body = region.loop.region(ops::While::kBody);
  return value->type.has_rank(0) && passes::without_added(body.outputs()[*index], 1) == body.inputs()[*index];
}

/// The bound below which a condition keeps the step.
std::optional<Expr> limit_of(const Value* goes_on, const LoopBody& condition) {
  if (const auto [a, b] = passes::inputs_of(goes_on, B::And); a) {
    const std::optional<Expr> first = limit_of(a, condition);
    const std::optional<Expr> second = first ? limit_of(b, condition) : std::nullopt;
    return second ? std::optional(smaller(*first, *second)) : std::nullopt;
  }
  const auto [step, bound] = passes::inputs_of(goes_on, B::Less);
  const std::optional<Expr> limit = step && is_step(step, condition) ? condition.invariant(bound) : std::nullopt;
  return limit && limit->type().has_rank(0) ? std::optional(as_int64(*limit)) : std::nullopt;
}

/// The tensor, if the value is its row for this step.
std::optional<Expr> sequence_behind(const Value* row, const LoopBody& body) {
  const Node& node = row->producer();
  const bool is_row = node.is<ops::Gather>() && node.as<ops::Gather>()->batch_dims == 0 &&
                      is_step(node.input(1), body) && passes::scalar_of(node.input(2)) == 0;
  return is_row ? body.invariant(node.input(0)) : std::nullopt;
}

/// Which steps of which sequences are taken. With no `taken`, they are the first `lengths`.
struct Steps {
  /// int32 [batch]
  Expr lengths;
  /// bool [batch, steps]
  std::optional<Expr> taken;
};

std::optional<Steps> steps_of(const Masked& state, Expr count, Expr batch, const LoopBody& body) {
  const auto for_each_sequence = [&](Expr lengths) { return stretched(as_int32(lengths), stack({batch})); };
  if (!state.condition) return Steps{for_each_sequence(count)};
  const Value* condition = state.condition;
  if (!condition->type.has_rank(2)) return std::nullopt;
  // Keras repeats the mask for each unit.
  if (condition->made_by<ops::Tile>() &&
      passes::constant_ints(condition->producer().input(1)).value_or(Ints{0})[0] == 1)
    condition = condition->producer().input(0);
  if (condition->type.dim(1) != 1) return std::nullopt;
  while (condition->producer().op().is_view()) condition = condition->producer().input(0);
  if (const auto [step, bound] = passes::inputs_of(condition, B::GreaterEqual); step && state.skips_if_true) {
    const std::optional<Expr> lengths = is_step(step, body) ? body.invariant(bound) : std::nullopt;
    if (!lengths) return std::nullopt;
    return Steps{for_each_sequence(smaller(larger(as_int64(flat(*lengths)), 0), count))};
  }
  const std::optional<Expr> mask = sequence_behind(condition, body);
  if (!mask || state.skips_if_true || !mask->type().has_rank()) return std::nullopt;
  const Expr taken = stretched(transpose(as_matrix(first_along(*mask, 0, count), 1), {1, 0}), stack({batch, count}));
  return Steps{reduce(R::Sum, as_int32(taken), {1}), taken};
}

/// Zero for each vector along the last axis, or NaN if it has one.
Expr nan_marks(Expr x) { return reduce(R::Sum, emit(ops::Clamp{-1, 1}, {x}) * 0, {-1}, true); }

/// bool [steps, batch, 1]
Expr is_within(Expr lengths, Expr count) {
  return expand_dims(less(expand_dims(range_to(as_int32(count)), 1), lengths), 2);
}

/// The outputs [steps, batch, units] and the last states. Runtimes' layers turn NaN into a number, so it is put
/// back, from the step that meets it on.
Exprs run_layer(const Recurrence& op, const Exprs& operands) {
  const Expr& x = operands[0];
  Expr marks = nan_marks(x);
  for (const Expr& state : ops::part(operands, Recurrence::kFirstState)) marks = marks + nan_marks(state);
  marks = select(is_within(operands[Recurrence::kLengths], dim_of(x, 0)), marks, 0);
  const Exprs plain = emit_all(op, operands);
  Exprs results{squeeze(plain[0], {1}) + emit(ops::Cumulative{}, {marks, x.integer(0)})};
  for (const Expr& state : ops::part(plain, 1)) results.push_back(squeeze(state, {0}) + reduce(R::Sum, marks, {0}));
  return results;
}

/// The results of a Recurrence, as the loop's values.
class Layer {
 public:
  Layer(const RecurrentCell& cell, const LoopBody& body, Expr inputs, Expr count, const Steps& steps)
      : cell_(cell), body_(body), count_(count), steps_(steps) {
    const Expr batch = dim_of(inputs, 1);
    // Where lengths end the sequences, the count comes from them, and a cut would make a fixed shape open.
    const bool has_lengths = !steps.taken && masked(body.graph.outputs()[*body.argument(cell.states[0])]).condition;
    inputs = not_empty(has_lengths ? inputs : first_along(inputs, 0, count), 0);
    if (steps.taken) {
      // The steps that are taken move to the front, in their order.
      const Expr order = emit_all(ops::TopK{}, {not_empty(as_float(*steps.taken), 1), as_int32(larger(count, 1))})[1];
      inputs = at_steps(inputs, order);
    }
    Exprs operands = ops::joined({not_empty(inputs, 1)}, cell.weights);
    operands.push_back(larger(not_empty(steps.lengths, 0), 1));
    for (const Value* state : cell.states) operands.push_back(expand_dims(not_empty(first_value(state, batch), 0), 0));
    const Exprs results = run_layer(cell.op, operands);
    results_ = {first_along(first_along(results[0], 0, count), 1, batch)};
    for (const Expr& state : ops::part(results, 1)) results_.push_back(first_along(state, 0, batch));
  }

  /// What the loop gives for this argument.
  std::optional<Expr> last_value(size_t index) const {
    const Value* argument = body_.graph.inputs()[index];
    const Value* next = body_.graph.outputs()[index];
    const Expr first = count_.with(body_.loop.input(index));
    if (next == argument) return first;
    if (is_step(argument, body_)) return cast(count_, first.dtype());
    if (const Node& set = next->producer(); set.is<ops::ListSet>()) {
      const auto rows =
          set.input(0) == argument && is_step(set.input(1), body_) ? all_values(set.input(2)) : std::nullopt;
      return rows ? std::optional(emit(ops::ListScatter{}, {first, range_to(as_int32(count_)), *rows})) : std::nullopt;
    }
    const Masked value = masked(next);
    const size_t state = std::ranges::find(cell_.next_states, value.computed) - cell_.next_states.begin();
    if (state == cell_.states.size() || !is_masked_alike(value) || !first.type().has_rank(2)) return std::nullopt;
    if (!value.condition || value.otherwise == argument) return select(has_started(), results_[1 + state], first);
    const std::optional<Expr> rows = all_values(next);
    return rows ? std::optional(
                      gather(concat({expand_dims(first_value(argument, dim_of(*rows, 1)), 0), *rows}, 0), count_))
                : std::nullopt;
  }

 private:
  Expr first_value(const Value* argument, Expr batch) const {
    const Expr first = batch.with(body_.loop.input(*body_.argument(argument)));
    return stretched(first, stack({batch, batch.integer(cell_.states[0]->type.dim(1).number())}));
  }

  Expr has_started() const { return expand_dims(less(0, steps_.lengths), 1); }

  bool is_masked_alike(const Masked& value) const {
    const Masked own = masked(body_.graph.outputs()[*body_.argument(cell_.states[0])]);
    return value.condition == own.condition && value.skips_if_true == own.skips_if_true;
  }

  /// [steps, batch, units] for a value that is the hidden state in the steps that are taken.
  std::optional<Expr> all_values(const Value* value) const {
    const Masked output = masked(value);
    if (output.computed != cell_.next_states[0] || !is_masked_alike(output)) return std::nullopt;
    const Expr rows = results_[0];
    if (!output.condition) return rows;
    const bool is_blank = is_zeros(output.otherwise, body_);
    if (is_blank && !steps_.taken) return select(is_within(steps_.lengths, count_), rows, 0);
    const std::optional<size_t> kept = body_.argument(output.otherwise);
    const bool repeats_last = kept && body_.graph.outputs()[*kept] == value;
    if (!steps_.taken || (!is_blank && !repeats_last)) return std::nullopt;
    const Expr taken = as_int32(*steps_.taken);
    const Expr places = emit(ops::Cumulative{}, {taken, taken.integer(1)});
    if (!is_blank)
      return at_steps(concat({expand_dims(first_value(output.otherwise, dim_of(rows, 1)), 0), rows}, 0), places);
    return at_steps(emit(ops::Pad{}, {rows, reshape(rows.ints({1, 0, 0, 0, 0, 0}), {3, 2})}), places * taken);
  }

  const RecurrentCell& cell_;
  const LoopBody& body_;
  Expr count_;
  Steps steps_;
  /// The outputs, and the last states.
  Exprs results_;
};

/// Whether the loop carries each state to the next step, under one mask.
bool carries_states(const RecurrentCell& cell, const Masked& hidden, const LoopBody& body) {
  for (size_t i = 0; i < cell.states.size(); ++i) {
    const Masked next = masked(body.graph.outputs()[*body.argument(cell.states[i])]);
    if (next.computed != cell.next_states[i] || next.condition != hidden.condition ||
        next.skips_if_true != hidden.skips_if_true || (next.condition && next.otherwise != cell.states[i]))
      return false;
  }
  return true;
}

RecurrentNeeds needs_of(const RecurrentCell& cell, const Masked& hidden, const LoopBody& body) {
  const auto is_last_cell_state = [&](const Value* result) {
    return !result->uses().empty() && masked(body.graph.outputs()[result->index()]).computed == cell.next_states[1];
  };
  return {
      .cell = cell.op.cell,
      .has_fixed_weights = std::ranges::all_of(cell.weights, &Expr::constant),
      .has_fixed_batch = cell.input->type.dim(0).is_number(),
      .is_masked = hidden.condition != nullptr,
      .reads_last_cell_state = cell.states.size() > 1 && std::ranges::any_of(body.loop.outputs(), is_last_cell_state)};
}

bool replace_by_layer(Node& loop, const Masked& hidden, const LoopBody& body, const Target& target) {
  const std::optional<RecurrentCell> cell = cell_behind(hidden.computed, body);
  if (!cell || !carries_states(*cell, hidden, body) || !has_layer_for(needs_of(*cell, hidden, body), target))
    return false;
  const Graph& condition = loop.region(ops::While::kCondition);
  const std::optional<Expr> limit = limit_of(condition.outputs()[0], {loop, condition, body.outside});
  const std::optional<Expr> inputs = sequence_behind(cell->input, body);
  if (!limit || !inputs) return false;
  const bool is_whole = limit->type().elements == Dims{inputs->type().dim(0)};
  const Expr count = is_whole ? *limit : larger(*limit, 0);
  const std::optional<Steps> steps = steps_of(hidden, count, dim_of(*inputs, 1), body);
  if (!steps) return false;
  const Layer layer(*cell, body, *inputs, count, *steps);
  Values results;
  for (size_t i = 0; i < loop.output_count(); ++i) {
    const std::optional<Expr> last = layer.last_value(i);
    if (!last) return false;
    results.push_back(last->value());
  }
  return Rewriter::replace(loop, results);
}

}  // namespace

Expr at_steps(Expr x, Expr places) {
  const Expr batch = as_int32(dim_of(x, 1));
  return gather(as_matrix(x, 2), transpose(places, {1, 0}) * batch + range_to(batch));
}

void find_recurrent_layers(Graph& graph, const Target& target) {
  // What a try leaves unread is dropped at the end.
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (!node.is<ops::While>() || node.has_effect()) return;
    const LoopBody body{node, node.region(ops::While::kBody), rewriter};
    for (const Value* next : body.graph.outputs()) {
      if (replace_by_layer(node, masked(next), body, target)) return;
    }
  });
  rewrite(graph, {});
}

}  // namespace thaw::exporting
