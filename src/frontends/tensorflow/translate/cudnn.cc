// cuDNN's recurrent networks, which TensorFlow itself runs only on a GPU.
#include "core/spending.h"
#include "frontends/tensorflow/translate/rows.h"
#include "ops/list.h"
#include "ops/matmul.h"
#include "ops/rules.h"
#include "ops/slice.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using enum ops::Unary::Kind;

enum class Cell : std::uint8_t { Relu, Tanh, Lstm, Gru };
enum class InputMode : std::uint8_t { Linear, Skip, SkipIfItFits };

struct Settings {
  explicit Settings(const Attrs& attrs)
      : cell(attrs.choice<Cell>("rnn_mode", {"rnn_relu", "rnn_tanh", "lstm", "gru"}, "lstm")),
        input_mode(
            attrs.choice<InputMode>("input_mode", {"linear_input", "skip_input", "auto_select"}, "linear_input")),
        directions(1 + attrs.choice<int64_t>("direction", {"unidirectional", "bidirectional"}, "unidirectional")),
        projection(attrs.integer("num_proj", 0)) {
    require(projection == 0 || (projection > 0 && cell == Cell::Lstm), "only an LSTM can have a projection");
  }

  /// An LSTM's are input, forget, candidate and output. A GRU's are reset, update and candidate.
  int64_t gates() const { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }

  Cell cell;
  InputMode input_mode;
  int64_t directions;
  int64_t projection;
};

/// A piece of the packed parameters.
struct Block {
  Expr start;
  Expr shape;

  Expr in(Expr packed) const {
    return reshape(emit(ops::Slice{}, {packed, start, reduce(ops::Reduce::Kind::Prod, shape, {0}, true)}), shape);
  }
};

/// Where one direction of one layer has its parameters. The gates lie one after the other along each first axis.
struct LayerBlocks {
  /// Absent where the input is added to each gate as it is.
  std::optional<Block> input;
  Block recurrent;
  std::optional<Block> projection;
  /// For the input, and for the recurrent part.
  std::vector<Block> biases;
};

/// The weights of all layers come first, and then their biases.
class Layout {
 public:
  Layout(const Settings& settings, int64_t layer_count, Expr units, Expr input_size) : size_(units.ints({0})) {
    require(layer_count > 0, "it cannot have {} layers", layer_count);
    count_nodes(layer_count);
    const Expr hidden = settings.projection > 0 ? units.integer(settings.projection) : units;
    const Expr rows = units * settings.gates();
    const bool skips = settings.input_mode == InputMode::Skip ||
                       (settings.input_mode == InputMode::SkipIfItFits && are_equal(units, input_size));
    for (int64_t i = 0; i < layer_count * settings.directions; ++i) {
      const bool is_first = i < settings.directions;
      std::optional<Block> input;
      if (!is_first || !skips) input = take({rows, is_first ? input_size : hidden * settings.directions});
      layers.push_back({input, take({rows, hidden})});
      if (settings.projection > 0) layers.back().projection = take({hidden, units});
    }
    for (LayerBlocks& layer : layers) layer.biases = {take({rows}), take({rows})};
  }

  Expr size() const { return reshape(size_, Ints{}); }

  std::vector<LayerBlocks> layers;

 private:
  static bool are_equal(Expr a, Expr b) {
    require(a.constant() && b.constant(), ErrorKind::Unsupported, "auto_select needs sizes that are known at load");
    return to_int(*a.constant()) == to_int(*b.constant());
  }

  Block take(const Exprs& sizes) {
    const Block block{size_, stack(sizes)};
    size_ = size_ + reduce(ops::Reduce::Kind::Prod, block.shape, {0});
    return block;
  }

  Expr size_;
};

Expr times_transposed(Expr x, Expr weights) { return emit(ops::MatMul{.transpose_b = true}, {x, weights}); }

/// What the loop over one direction of one layer carries.
struct Loop {
  Expr count;
  Expr hidden;
  Expr cell;
  Expr outputs;
  /// [time, batch, gates * units]: the input's part of each gate.
  Expr driven;
  Expr weights;
  Expr bias;
  Expr projection;
  /// [batch, 1]
  Expr lengths;

  static Loop unpack(const Exprs& values) {
    auto next = values.begin();
    return {*next++, *next++, *next++, *next++, *next++, *next++, *next++, *next++, *next};
  }
  Exprs pack() const { return {count, hidden, cell, outputs, driven, weights, bias, projection, lengths}; }
};

/// Changes the loop's states by one step.
void apply_cell(const Settings& settings, Expr driven, Loop& loop) {
  const Expr recurrent = times_transposed(loop.hidden, loop.weights) + loop.bias;
  if (settings.cell == Cell::Gru) {
    const Exprs from_input = split(driven, 1, 3);
    const Exprs from_state = split(recurrent, 1, 3);
    const Expr reset = unary(Sigmoid, from_input[0] + from_state[0]);
    const Expr update = unary(Sigmoid, from_input[1] + from_state[1]);
    const Expr candidate = unary(Tanh, from_input[2] + reset * from_state[2]);
    loop.hidden = update * (loop.hidden - candidate) + candidate;
  } else if (settings.cell == Cell::Lstm) {
    const Exprs gates = split(driven + recurrent, 1, 4);
    loop.cell = unary(Sigmoid, gates[1]) * loop.cell + unary(Sigmoid, gates[0]) * unary(Tanh, gates[2]);
    loop.hidden = unary(Sigmoid, gates[3]) * unary(Tanh, loop.cell);
    if (settings.projection > 0) loop.hidden = times_transposed(loop.hidden, loop.projection);
  } else {
    loop.hidden =
        settings.cell == Cell::Tanh ? unary(Tanh, driven + recurrent) : emit(ops::Clamp{0}, {driven + recurrent});
  }
}

/// A step beyond an example's length keeps its states, and gives zeros.
Loop run_steps(const Settings& settings, const Loop& start, bool backward, bool has_lengths) {
  const auto goes_on = [](const Exprs& values) {
    const Loop loop = Loop::unpack(values);
    return binary(Less, loop.count, dim_of(loop.driven, 0));
  };
  const auto step = [&](const Exprs& values) {
    const Loop before = Loop::unpack(values);
    const Expr time = backward ? dim_of(before.driven, 0) - 1 - before.count : before.count;
    Loop loop = before;
    apply_cell(settings, gather(loop.driven, time), loop);
    Expr output = loop.hidden;
    if (has_lengths) {
      const Expr is_live = binary(Less, time, loop.lengths);
      output = select(is_live, output, 0);
      loop.hidden = select(is_live, loop.hidden, before.hidden);
      loop.cell = select(is_live, loop.cell, before.cell);
    }
    loop.outputs = emit(ops::ListSet{}, {loop.outputs, time, output});
    loop.count = loop.count + 1;
    return loop.pack();
  };
  return Loop::unpack(ops::loop(start.pack(), goes_on, step));
}

/// (x, hidden states, cell states, parameters, lengths?)
Results run_network(Context& c) {
  const Settings settings(c.attrs());
  const bool time_major = c.attrs().flag("time_major", true);
  const auto arranged = [&](Expr x) { return time_major ? x : transpose(x, {1, 0, 2}); };
  // With time second, the states' shape has the batch first too. But TensorFlow hands cuDNN their memory as it is, and
  // there the layers come first.
  const auto relabelled = [&](Expr x) { return time_major ? x : reshape(x, gather(shape_of(x), x.ints({1, 0, 2}))); };
  const bool has_cells = settings.cell == Cell::Lstm;
  const bool has_lengths = c.input_count() > 4;
  Expr x = arranged(c.input(0));
  const Expr hidden = relabelled(c.input(1));
  const Expr cells = has_cells ? relabelled(c.input(2)) : hidden;
  const Expr packed = c.input(3);
  const Dim states = c.input(1).type().dims_of_rank(3)[time_major ? 0 : 1];
  require(states.is_number() && states.number() % settings.directions == 0, ErrorKind::Unsupported,
          "the number of layers must be known at load, but the states are {}", c.input(1).type());
  const bool is_training = c.attrs().flag("is_training", true);
  require(c.attrs().real("dropout", 0) == 0 || !is_training || states.number() == settings.directions,
          ErrorKind::Unsupported, "it drops values between its layers at random, since it was saved in training mode");

  const Layout layout(settings, states.number() / settings.directions, dim_of(cells, 2), dim_of(x, 2));
  check(binary(Equal, layout.size(), size_of(packed)), "the number of parameters does not fit the network");
  const Expr steps = dim_of(x, 0);
  const Expr state_shape = slice(shape_of(hidden), 1);
  Exprs outputs;
  Exprs last_hidden;
  Exprs last_cells;
  for (int64_t i = 0; i < std::ssize(layout.layers); ++i) {
    const LayerBlocks& layer = layout.layers[i];
    const Expr inputs =
        layer.input ? times_transposed(x, layer.input->in(packed)) : concat(Exprs(settings.gates(), x), 2);
    const Loop start{.count = x.integer(0),
                     .hidden = gather(hidden, x.integer(i)),
                     .cell = gather(cells, x.integer(i)),
                     .outputs = emit(ops::ListReserve{x.dtype()}, {steps, state_shape}),
                     .driven = inputs + layer.biases[0].in(packed),
                     .weights = layer.recurrent.in(packed),
                     .bias = layer.biases[1].in(packed),
                     .projection = layer.projection ? layer.projection->in(packed) : x.scalar(0),
                     .lengths = has_lengths ? expand_dims(wide(c.input(4)), 1) : steps};
    const Loop end = run_steps(settings, start, i % settings.directions == 1, has_lengths);
    outputs.push_back(emit(ops::ListGet{}, {end.outputs, range_to(steps), state_shape}));
    last_hidden.push_back(end.hidden);
    last_cells.push_back(end.cell);
    if (std::ssize(outputs) == settings.directions) x = concat(std::exchange(outputs, {}), 2);
  }
  return Exprs{arranged(x), relabelled(stack(last_hidden)), has_cells ? relabelled(stack(last_cells)) : x.scalar(0),
               x.with(Tensor(x.dtype(), {0})), x.with(Tensor(DType::Int8, {0}))};
}

/// For the ops that begin with (layers, units, input size).
Layout stated_layout(const Context& c, const Settings& settings) {
  const Ints layers = c.constant_ints(0);
  require(layers.size() == 1, "the number of layers must be one number");
  return {settings, layers[0], wide(c.input(1)), wide(c.input(2))};
}

Results pack_parameters(Context& c) {
  Exprs pieces = c.inputs(3);
  for (Expr& piece : pieces) piece = reshape(piece, {-1});
  return concat(pieces, 0);
}

/// A matrix and a bias for each gate.
Results unpack_parameters(Context& c) {
  const Settings settings(c.attrs());
  const auto by_gate = [&](const Block& block) { return split(block.in(c.input(3)), 0, settings.gates()); };
  Exprs weights;
  Exprs biases;
  for (const LayerBlocks& layer : stated_layout(c, settings).layers) {
    require(layer.input.has_value(), ErrorKind::Unsupported, "a network that skips its input cannot be unpacked");
    weights = ops::joined(weights, ops::joined(by_gate(*layer.input), by_gate(layer.recurrent)));
    if (layer.projection) weights.push_back(layer.projection->in(c.input(3)));
    for (const Block& bias : layer.biases) biases = ops::joined(biases, by_gate(bias));
  }
  return ops::joined(weights, biases);
}

}  // namespace

void add_cudnn_ops(Table& table) {
  table.add("CudnnRNN CudnnRNNV2 CudnnRNNV3", run_network);
  table.add("CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2", pack_parameters);
  table.add("CudnnRNNParamsToCanonical CudnnRNNParamsToCanonicalV2", unpack_parameters);
  table.add("CudnnRNNParamsSize", [](Context& c) {
    return cast(expand_dims(stated_layout(c, Settings(c.attrs())).size(), 0), c.attrs().dtype("S"));
  });
}

}  // namespace thaw::tf
