// Recognizes LSTM and GRU cells, however their products are split and joined.

#include "export/lower/layers.h"
#include "ops/control.h"
#include "ops/matmul.h"
#include "ops/slice.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using passes::in_either_order;
using passes::input_of;

/// A matrix [batch, columns] of the body, as a sum of its sources times their weights, and a bias.
struct Linear {
  std::vector<std::pair<const Value*, Expr>> terms;
  /// [1, columns]
  Expr bias;

  /// Zeros for a value that is no source.
  Expr weights_of(const Value* source) const {
    const auto found = std::ranges::find(terms, source, [](const auto& term) { return term.first; });
    if (found != terms.end()) return found->second;
    return bias.with(Tensor(DType::Float32, {source->type.dim(1).number(), bias.type().dim(1).number()}));
  }

  bool reads_only(const Value* first, const Value* second) const {
    return std::ranges::all_of(terms, [&](const auto& term) { return term.first == first || term.first == second; });
  }

  Linear changed(const std::function<Expr(Expr)>& change) const {
    Linear result{terms, change(bias)};
    for (auto& term : result.terms) term.second = change(term.second);
    return result;
  }

  void add(const Value* source, Expr weights) {
    for (auto& term : terms) {
      if (term.first != source) continue;
      term.second = term.second + weights;
      return;
    }
    terms.emplace_back(source, weights);
  }
};

bool is_batch_of_vectors(const Value* value) {
  const Type& type = value->type;
  return type.dtype == DType::Float32 && type.has_rank(2) && type.dim(1).is_number() && type.dim(1) != 0;
}

bool is_along_columns(const Value* axis) { return axis->constant() && std::abs(to_int(*axis->constant())) == 1; }

std::optional<Linear> product_in(const Node& node, const LoopBody& body) {
  const auto& op = *node.as<ops::MatMul>();
  std::optional<Expr> weights = body.invariant(node.input(1));
  if (op.transpose_a || !weights || !weights->type().has_rank(2) || !weights->type().shape()) return std::nullopt;
  if (op.transpose_b) weights = transpose(*weights, {1, 0});
  const Node& left = node.input(0)->producer();
  const bool is_joined = left.is<ops::Concat>() && is_along_columns(left.input(0));
  Linear result{{}, weights->with(Tensor(DType::Float32, {1, node.output()->type.dim(1).number()}))};
  int64_t row = 0;
  for (const Value* source : is_joined ? ops::part(left.inputs(), 1) : Values{node.input(0)}) {
    if (!is_batch_of_vectors(source)) return std::nullopt;
    const int64_t end = row + source->type.dim(1).number();
    result.add(source, is_joined ? slice(*weights, row, end) : *weights);
    row = end;
  }
  return result;
}

/// Whether a node cuts columns out of its first input, by constants.
bool takes_columns(const Node& node) {
  if (!node.is<ops::Split, ops::StridedSlice>() || !is_batch_of_vectors(node.input(0))) return false;
  if (!std::ranges::all_of(ops::part(node.inputs(), 1), &Value::constant)) return false;
  if (node.is<ops::Split>()) return is_along_columns(node.input(1));
  const auto& op = *node.as<ops::StridedSlice>();
  return (op.ellipsis_mask | op.new_axis_mask | op.shrink_mask) == 0 && (op.begin_mask & op.end_mask & 1) != 0 &&
         fixed_ints(node.input(3))[0] == 1;
}

std::optional<Linear> linear(const Value* value, const LoopBody& body, int depth = 0) {
  constexpr int kDeepest = 8;
  if (depth > kDeepest || !is_batch_of_vectors(value)) return std::nullopt;
  const Node& node = value->producer();
  if (node.is<ops::MatMul>()) return product_in(node, body);
  if (takes_columns(node)) {
    const std::optional<Linear> whole = linear(node.input(0), body, depth + 1);
    const auto cut = [&](Expr columns) {
      Exprs inputs{columns};
      for (const Value* setting : ops::part(node.inputs(), 1)) inputs.push_back(columns.with(*setting->constant()));
      return emit_all(node.op(), inputs)[value->index()];
    };
    return whole ? std::optional(whole->changed(cut)) : std::nullopt;
  }
  std::optional<Linear> sum;
  const auto is_sum = [&](const Value* a, const Value* b) {
    sum = linear(a, body, depth + 1);
    if (!sum || a->type.dim(1) != value->type.dim(1)) return false;
    if (const std::optional<Expr> bias = body.invariant(b)) {
      const Type& type = bias->type();
      if (!type.shape() || (type.has_rank(2) && type.dim(0) != 1)) return false;
      sum->bias = sum->bias + *bias;
      return true;
    }
    const std::optional<Linear> other = linear(b, body, depth + 1);
    if (!other || b->type.dim(1) != value->type.dim(1)) return false;
    for (const auto& [source, weights] : other->terms) sum->add(source, weights);
    sum->bias = sum->bias + other->bias;
    return true;
  };
  return in_either_order(value, B::Add, is_sum) ? sum : std::nullopt;
}

/// x, if the value is gate * x and the gate a sigmoid. `sums` gets what the sigmoid reads.
const Value* gated(const Value* value, const Value*& sums) {
  const Value* passed = nullptr;
  in_either_order(value, B::Mul, [&](const Value* gate, const Value* x) {
    sums = input_of(gate, U::Sigmoid);
    passed = sums ? x : nullptr;
    return sums != nullptr;
  });
  return passed;
}

/// The one source of the gates besides these.
const Value* input_besides(const std::vector<Linear>& gates, const Value* state) {
  for (const auto& term : gates[0].terms) {
    if (term.first != state) return term.first;
  }
  return nullptr;
}

std::optional<std::vector<Linear>> gates_of(const std::vector<const Value*>& sums, const Value* state,
                                            const LoopBody& body) {
  std::vector<Linear> gates;
  for (const Value* sum : sums) {
    const std::optional<Linear> gate = linear(sum, body);
    if (!gate || !is_batch_of_vectors(state) || sum->type.dim(1) != state->type.dim(1)) return std::nullopt;
    gates.push_back(*gate);
  }
  return gates;
}

/// `last_inner_bias` is what the reset gate scales, with the last gate's recurrent product.
std::optional<RecurrentCell> with_weights(RecurrentCell cell, const std::vector<Linear>& gates,
                                          std::optional<Expr> last_inner_bias = std::nullopt) {
  cell.input = input_besides(gates, cell.states[0]);
  if (!cell.input) return std::nullopt;
  Exprs own;
  Exprs recurrent;
  Exprs biases;
  for (const Linear& gate : gates) {
    if (!gate.reads_only(cell.input, cell.states[0])) return std::nullopt;
    own.push_back(gate.weights_of(cell.input));
    recurrent.push_back(gate.weights_of(cell.states[0]));
    biases.push_back(gate.bias);
  }
  biases.resize(2 * gates.size(), zeros_like(biases[0]));
  if (last_inner_bias) biases.back() = *last_inner_bias;
  const auto as_rows = [](const Exprs& parts) { return expand_dims(transpose(concat(parts, 1), {1, 0}), 0); };
  cell.weights = {as_rows(own), as_rows(recurrent), concat(biases, 1)};
  return cell;
}

// next carry = forget * carry + input * tanh(candidate); next hidden = output * tanh(next carry)
std::optional<RecurrentCell> lstm_behind(const Value* hidden, const LoopBody& body) {
  enum : std::uint8_t { kInput, kOutput, kForget, kCandidate };
  std::vector<const Value*> sums(4);
  const Value* next_carry = input_of(gated(hidden, sums[kOutput]), U::Tanh);
  const Value* carry = nullptr;
  const auto is_update = [&](const Value* kept, const Value* added) {
    carry = gated(kept, sums[kForget]);
    sums[kCandidate] = input_of(gated(added, sums[kInput]), U::Tanh);
    return body.argument(carry) && sums[kCandidate];
  };
  if (!in_either_order(next_carry, B::Add, is_update)) return std::nullopt;
  const auto gates = gates_of(sums, carry, body);
  if (!gates) return std::nullopt;
  for (const auto& [state, weights] : (*gates)[0].terms) {
    if (body.argument(state) && state != carry && state->type.dim(1) == carry->type.dim(1))
      return with_weights({{Recurrence::Cell::Lstm}, nullptr, {state, carry}, {hidden, next_carry}}, *gates);
  }
  return std::nullopt;
}

/// tanh(own + reset * inner), where `inner` reads the state.
std::optional<RecurrentCell> gru_reset_after(RecurrentCell cell, const Value* update, const Value* candidate,
                                             const LoopBody& body) {
  std::optional<std::vector<Linear>> gates;
  in_either_order(candidate, B::Add, [&](const Value* own, const Value* scaled) {
    const Value* reset = nullptr;
    const Value* inner = gated(scaled, reset);
    if (inner) gates = gates_of({update, reset, own, inner}, cell.states[0], body);
    return gates.has_value();
  });
  if (!gates) return std::nullopt;
  const Value* state = cell.states[0];
  const Linear inner = gates->back();
  gates->pop_back();
  if (!inner.reads_only(state, state) || !gates->back().reads_only(input_besides(*gates, state), nullptr))
    return std::nullopt;
  gates->back().add(state, inner.weights_of(state));
  cell.op.cell = Recurrence::Cell::GruResetAfter;
  return with_weights(cell, *gates, inner.bias);
}

/// The candidate reads reset * state.
std::optional<RecurrentCell> gru_reset_before(const RecurrentCell& cell, const Value* update, const Value* candidate,
                                              const LoopBody& body) {
  const Value* state = cell.states[0];
  std::optional<std::vector<Linear>> last = gates_of({candidate}, state, body);
  if (!last) return std::nullopt;
  const Value* reset = nullptr;
  for (auto& [source, weights] : last->front().terms) {
    const Value* sums = nullptr;
    if (source == state) return std::nullopt;
    if (reset || gated(source, sums) != state) continue;
    reset = sums;
    source = state;
  }
  const auto first = reset ? gates_of({update, reset}, state, body) : std::nullopt;
  return first ? with_weights(cell, ops::joined(*first, *last)) : std::nullopt;
}

// next hidden = update * hidden + (1 - update) * tanh(candidate)
std::optional<RecurrentCell> gru_behind(const Value* hidden, const LoopBody& body) {
  const Value* update = nullptr;
  const Value* state = nullptr;
  const Value* candidate = nullptr;
  const auto is_rest = [&](const Value* share, const Value* fresh) {
    const auto [one, gate] = passes::inputs_of(share, B::Sub);
    candidate = input_of(fresh, U::Tanh);
    return candidate && passes::scalar_of(one) == 1 && input_of(gate, U::Sigmoid) == update;
  };
  const auto is_blend = [&](const Value* kept, const Value* added) {
    state = gated(kept, update);
    return body.argument(state) && in_either_order(added, B::Mul, is_rest);
  };
  if (!in_either_order(hidden, B::Add, is_blend)) return std::nullopt;
  const RecurrentCell cell{{Recurrence::Cell::Gru}, nullptr, {state}, {hidden}};
  const std::optional<RecurrentCell> after = gru_reset_after(cell, update, candidate, body);
  return after ? after : gru_reset_before(cell, update, candidate, body);
}

}  // namespace

std::optional<size_t> LoopBody::argument(const Value* value) const {
  const auto found = std::ranges::find(graph.inputs(), value);
  return found == graph.inputs().end() ? std::nullopt : std::optional<size_t>(found - graph.inputs().begin());
}

std::optional<Expr> LoopBody::invariant(const Value* value) const {
  if (value->constant()) return Expr(outside, outside.constant(*value->constant()));
  const std::optional<size_t> index = argument(value);
  if (!index || !ops::While::is_invariant(loop.region(ops::While::kBody), *index)) return std::nullopt;
  return Expr(outside, loop.input(*index));
}

std::optional<RecurrentCell> cell_behind(const Value* hidden, const LoopBody& body) {
  const std::optional<RecurrentCell> lstm = lstm_behind(hidden, body);
  return lstm ? lstm : gru_behind(hidden, body);
}

}  // namespace thaw::exporting
