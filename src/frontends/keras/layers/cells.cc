#include "frontends/keras/layers/cells.h"

#include "ops/rules.h"

namespace thaw::keras {
namespace {

using ops::joined;
using ops::part;

enum : std::uint8_t { kKernel, kRecurrentKernel, kBias, kRecurrentBias };

Expr plus(Expr x, const Exprs& weights, size_t bias) { return bias < weights.size() ? x + weights[bias] : x; }

/// Keras 1 kept a kernel, a recurrent kernel and a bias for each gate. `order` says where each of today's gates is.
Exprs joined_gates(Context& c, const Ints& order, const std::function<Expr()>& kernel) {
  Exprs stored;
  for (size_t i = 0; i < 3 * order.size(); ++i) stored.push_back(i % 3 == kBias ? c.weight(Shape{-1}) : kernel());
  Exprs weights;
  for (const int64_t kind : {kKernel, kRecurrentKernel, kBias}) {
    Exprs gates;
    for (const int64_t gate : order) gates.push_back(stored[3 * gate + kind]);
    weights.push_back(concat(gates, -1));
  }
  return weights;
}

/// cuDNN has each gate's matrix transposed, within the same shape.
Expr from_cudnn(Expr kernel, int64_t gate_count, int64_t units) {
  Exprs gates = split(kernel, 1, gate_count);
  for (Expr& gate : gates) gate = transpose(reshape(gate, {units, -1}), {1, 0});
  return concat(gates, 1);
}

/// The kernel, the recurrent kernel, and the biases that there are.
Exprs dense_weights(Context& c, const Ints& old_order) {
  const int64_t units = c.count("units");
  const int64_t gates = std::ssize(old_order);
  if (gates > 1 && std::cmp_equal(c.weights_left(), 3 * gates))
    return joined_gates(c, old_order, [&] { return c.weight(Shape{-1, units}); });
  Exprs weights{c.weight(Shape{-1, gates * units}), c.weight(Shape{units, gates * units})};
  if (!c.flag("use_bias", true)) return weights;
  const Expr bias = c.weight();
  if (bias.type().shape() == Shape{gates * units}) return joined(weights, {bias});
  const bool is_cudnn = bias.type().shape() == Shape{2 * gates * units};
  require(gates > 1 && (is_cudnn || bias.type().shape() == Shape{2, gates * units}), "its bias cannot be {}",
          bias.type());
  for (Expr& kernel : weights) kernel = is_cudnn ? from_cudnn(kernel, gates, units) : kernel;
  return joined(weights, split(reshape(bias, {-1}), 0, 2));
}

Cell dense_cell(Context& c, const Ints& old_order, size_t state_count) {
  Cell cell{.weights = dense_weights(c, old_order), .state_count = state_count};
  cell.initial_states = [state_count, units = c.count("units")](Expr x) {
    return Exprs(state_count, zeros(concat({slice(shape_of(x), 0, 1), x.ints({units})}, 0), x.dtype()));
  };
  return cell;
}

Cell simple_cell(Context& c) {
  Cell cell = dense_cell(c, {0}, 1);
  cell.next_states = [activation = activation_of(c, "activation", "tanh")](Expr x, const Exprs& states,
                                                                           const Exprs& w) {
    return Exprs{activation(plus(matmul(x, w[kKernel]), w, kBias) + matmul(states[0], w[kRecurrentKernel]))};
  };
  return cell;
}

struct Gating {
  explicit Gating(Context& c)
      : squash(activation_of(c, "activation", "tanh")), gate(activation_of(c, "recurrent_activation", "sigmoid")) {}

  /// The hidden state and the cell state, from the sums for the input, forget, candidate and output gates.
  Exprs lstm(Expr sums, Expr carry) const {
    const Exprs parts = split(sums, -1, 4);
    const Expr next = gate(parts[1]) * carry + gate(parts[0]) * squash(parts[2]);
    return {gate(parts[3]) * squash(next), next};
  }

  Activation squash;
  Activation gate;
};

const Ints kOldLstmOrder{0, 2, 1, 3};

Cell lstm_cell(Context& c) {
  Cell cell = dense_cell(c, kOldLstmOrder, 2);
  if (cell.weights.size() > kRecurrentBias) cell.weights[kBias] = cell.weights[kBias] + cell.weights[kRecurrentBias];
  cell.next_states = [gating = Gating(c)](Expr x, const Exprs& states, const Exprs& w) {
    return gating.lstm(plus(matmul(x, w[kKernel]) + matmul(states[0], w[kRecurrentKernel]), w, kBias), states[1]);
  };
  return cell;
}

/// The gates are update, reset and candidate.
Cell gru_cell(Context& c) {
  Cell cell = dense_cell(c, {0, 1, 2}, 1);
  const bool resets_after = c.flag("reset_after", c.layer().op == "CuDNNGRU");
  require(cell.weights.size() == kBias || resets_after == (cell.weights.size() > kRecurrentBias),
          "its bias does not fit reset_after={}", resets_after);
  // Otherwise the candidate's share of the recurrent kernel waits for the reset gate, and comes last.
  if (!resets_after) {
    const Exprs shares = split(cell.weights[kRecurrentKernel], 1, 3);
    cell.weights[kRecurrentKernel] = concat(part(shares, 0, 2), 1);
    cell.weights.push_back(shares[2]);
  }
  cell.next_states = [resets_after, gating = Gating(c)](Expr x, const Exprs& states, const Exprs& all) {
    const Exprs w = resets_after ? all : part(all, 0, -1);
    const Expr hidden = states[0];
    const Exprs own = split(plus(matmul(x, w[kKernel]), w, kBias), -1, 3);
    const Exprs inner = split(plus(matmul(hidden, w[kRecurrentKernel]), w, kRecurrentBias), -1, resets_after ? 3 : 2);
    const Expr update = gating.gate(own[0] + inner[0]);
    const Expr reset = gating.gate(own[1] + inner[1]);
    const Expr candidate =
        gating.squash(own[2] + (resets_after ? reset * inner[2] : matmul(reset * hidden, all.back())));
    return Exprs{update * hidden + (1 - update) * candidate};
  };
  return cell;
}

Cell convolutional_cell(Context& c, int64_t rank) {
  const Ints size = c.sizes("kernel_size", rank);
  const int64_t filters = c.count("filters");
  Cell cell{.state_count = 2, .spatial_rank = rank};
  if (c.weights_left() == 3 * kOldLstmOrder.size()) {
    cell.weights = joined_gates(c, kOldLstmOrder, [&] { return convolution_kernel(c, size, filters); });
  } else {
    cell.weights = {convolution_kernel(c, size, 4 * filters), convolution_kernel(c, size, 4 * filters)};
    if (c.flag("use_bias", true)) cell.weights.push_back(c.weight(Shape{4 * filters}));
  }
  const ops::Window window = window_of(c, size);
  ops::Window same = ops::Window::plain(rank);
  same.same = !c.is_from_theano();
  for (int64_t axis = 0; axis < rank && !same.same; ++axis) {
    same.before[axis] = size[axis] / 2;
    same.after[axis] = (size[axis] - 1) / 2;
  }
  cell.initial_states = [window, filters, kernel = cell.weights[kKernel]](Expr x) {
    const Expr shape = concat({slice(shape_of(convolve(x, kernel, window)), 0, -1), x.ints({filters})}, 0);
    return Exprs(2, zeros(shape, x.dtype()));
  };
  cell.next_states = [window, same, gating = Gating(c)](Expr x, const Exprs& states, const Exprs& w) {
    const Expr own = plus(convolve(x, w[kKernel], window), w, kBias);
    return gating.lstm(own + convolve(states[0], w[kRecurrentKernel], same), states[1]);
  };
  return cell;
}

Cell part_as_cell(Context& c, const Layer& layer) {
  Cell cell;
  c.within(layer, [&](Context& inner) { cell = cell_of(inner); });
  return cell;
}

/// Each feeds the next. Their weights and their states stand side by side.
Cell stacked_cells(Context& c) {
  // Shared, since copies would double with each stack inside a stack.
  const auto cells = std::make_shared<std::vector<Cell>>();
  Cell stack{.state_count = 0};
  for (const Layer& layer : c.layer().parts) {
    const Cell& cell = cells->emplace_back(part_as_cell(c, layer));
    require(cell.spatial_rank == 0, ErrorKind::Unsupported, "convolutional cells cannot be stacked");
    stack.weights = joined(stack.weights, cell.weights);
    stack.output = stack.state_count + cell.output;
    stack.state_count += cell.state_count;
  }
  require(!cells->empty(), "it has no cells");
  stack.initial_states = [cells](Expr x) {
    Exprs states;
    for (const Cell& cell : *cells) states = joined(states, cell.initial_states(x));
    return states;
  };
  stack.next_states = [cells](Expr x, Exprs states, Exprs weights) {
    Exprs next;
    for (const Cell& cell : *cells) {
      const Exprs own = cell.next_states(x, part(states, 0, cell.state_count), part(weights, 0, cell.weights.size()));
      states = part(states, cell.state_count);
      weights = part(weights, cell.weights.size());
      x = own[cell.output];
      next = joined(next, own);
    }
    return next;
  };
  return stack;
}

}  // namespace

Cell cell_of(Context& c) {
  const std::string& op = c.layer().op;
  require(c.layer().definition && !c.translation().custom_op(c.layer()), ErrorKind::Unsupported,
          "a custom op cannot stand for a part of a recurrent layer. Register one for the whole layer.");
  if (op == "RNN") return part_as_cell(c, c.part("cell"));
  if (op == "StackedRNNCells") return stacked_cells(c);
  if (op == "SimpleRNN" || op == "SimpleRNNCell") return simple_cell(c);
  if (op == "LSTM" || op == "LSTMCell" || op == "CuDNNLSTM") return lstm_cell(c);
  if (op == "GRU" || op == "GRUCell" || op == "CuDNNGRU") return gru_cell(c);
  constexpr std::string_view kConvolutional = "ConvLSTM";
  require(op.starts_with(kConvolutional), "{} is not recurrent", op);
  return convolutional_cell(c, op[kConvolutional.size()] - '0');
}

WeightCount cell_weights(const Json& config, int gates) {
  const bool is_of_keras1 = config.has("inner_init");
  return is_of_keras1 && !config["consume_less"].is("gpu") ? WeightCount{3 * gates} : with_bias<2>(config);
}

}  // namespace thaw::keras
