// It *marks* the values to round, gives each its quantization, and then decides for each reader whether it gets the
// rounded value. A reader on the way to an output keeps the floats where the reach allows.
#include "quantize/placement.h"

#include <algorithm>
#include <ranges>

#include "ops/conv.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "passes/match.h"
#include "quantize/integer_ops.h"
#include "quantize/patterns.h"
#include "quantize/weights.h"

namespace thaw::quantize {
namespace {

using ops::Quantization;

/// The float32 inputs that are computed.
Values data_of(const Node& node) {
  Values data = node.inputs();
  std::erase_if(data, [](const Value* input) { return input->dtype() != DType::Float32 || input->constant(); });
  return data;
}

/// The Add of a constant for each channel that follows a dense layer, if one does.
Node* bias_after(const Layer& layer) {
  const Value* product = layer.node->output();
  Node* add = layer.is_dense() && product->has_one_reader() ? product->uses()[0].node : nullptr;
  if (!add || add->op() != Op(ops::Binary{ops::Binary::Kind::Add})) return nullptr;
  const Value* addend = add->input(1 - product->uses()[0].input);
  const Tensor* bias = addend->constant();
  const bool fits = bias && bias->size() == layer.outputs() && bias->rank() > 0 && bias->shape().back() == bias->size();
  return fits && is_finite_constant(addend) && (bias->rank() <= 2 || passes::keeps_shape(product, addend)) ? add
                                                                                                           : nullptr;
}

Value* result_of(const Layer& layer) {
  const Node* add = bias_after(layer);
  return (add ? add : layer.node)->output();
}

/// Rounding makes a small share zero, and so its logarithm infinite.
std::unordered_set<const Node*> nodes_before_logarithms(const Graph& graph) {
  std::unordered_set<const Node*> logarithms;
  for (const Node& node : graph.nodes()) {
    if (node.op() == Op(ops::Unary{ops::Unary::Kind::Log})) logarithms.insert(&node);
  }
  return nodes_before(graph, logarithms);
}

class Placement {
 public:
  Placement(Graph& graph, const std::vector<ChosenLayer>& layers, KnownRanges& known, Reach reach)
      : graph_(graph), known_(known), reach_(reach) {
    for (const ChosenLayer& chosen : layers) {
      if (chosen.layer.graph != &graph) continue;
      layers_.emplace(chosen.layer.node, chosen);
      if (!chosen.by_row) with_ranges_.insert(chosen.layer.node);
    }
    if (reach < Reach::AllOps || with_ranges_.empty()) return;
    for (const Layer& added : lower_to_integer_ops(graph, with_ranges_, preprocessing(), known)) {
      layers_[added.node] = {added};
      with_ranges_.insert(added.node);
    }
  }

  void run() {
    for (const Node& node : graph_.nodes()) mark_around_layer(node);
    if (reach_ == Reach::Ends) mark_ends();
    if (reach_ >= Reach::AllOps) mark_integer_ops();
    for (const Node& node : std::views::reverse(graph_.nodes())) pass_mark_back(node);
    choose_quantizations();
    find_readers_of_levels();
    emit();
  }

 private:
  bool is_marked(const Value* value) const { return marked_.contains(value); }
  bool has_ranges(const Node& layer) const { return with_ranges_.contains(&layer); }

  /// The nodes that follow no layer, and so stay in float32 if they may. What they read may be of any scale in each
  /// channel, as the columns of a table are.
  std::unordered_set<const Node*> preprocessing() const {
    std::unordered_set<const Node*> nodes;
    if (reach_ == Reach::Ends) return nodes;
    for (const Value* input : graph_.inputs()) nodes.insert(&input->producer());
    for (const Node& node : graph_.nodes()) {
      if (!has_ranges(node) &&
          std::ranges::all_of(node.inputs(), [&](const Value* x) { return nodes.contains(&x->producer()); }))
        nodes.insert(&node);
    }
    return nodes;
  }

  /// Whether rounding this node's input as its result is rounded changes nothing.
  bool shares_levels(const Node& node) const {
    return ops::commutes_with_quantization(node.op()) || simulated_by(node) ||
           (node.is<ops::Clamp>() && reach_ != Reach::LayerInputs);
  }

  /// The value after the clamps and fake quantizations that follow, whose range is the one that matters.
  static const Value* settled(const Value* value) {
    for (const Node* reader = only_reader(value); reader && (reader->is<ops::Clamp>() || simulated_by(*reader));
         reader = only_reader(value))
      value = reader->output();
    return value;
  }

  /// For the result of an integer op, if it has a range.
  void mark_result(const Value* value) {
    const Value* last = prescribed_for(value->producer()) ? value : settled(value);
    if (!known_.has(last) && !prescribed_for(last->producer())) return;
    for (;; value = only_reader(value)->output()) {
      marked_.insert(value);
      made_as_levels_.insert(value);
      if (value == last) return;
    }
  }

  /// Whether its result only waits to be added to another convolution's.
  bool is_shortcut(const Node& layer) const {
    const Node* add = only_reader(layer.output());
    return layer.is<ops::Conv>() && add != nullptr && add->op() == Op(ops::Binary{ops::Binary::Kind::Add}) &&
           add->input(0) == layer.output() && has_ranges(add->input(1)->producer());
  }

  void mark_around_layer(const Node& node) {
    if (!has_ranges(node)) return;
    const Layer& layer = layers_.at(&node).layer;
    marked_.insert(node.input(0));
    if (reach_ >= (layer.is_dense() ? Reach::AllOps : Reach::LayerResults)) mark_result(result_of(layer));
    if (is_shortcut(node) && known_.has(node.output())) marked_.insert(node.output());
  }

  void mark_ends() {
    for (const Value* end : ops::joined(graph_.inputs(), graph_.outputs())) {
      if (!known_.has(end)) continue;
      marked_.insert(end);
      made_as_levels_.insert(end);
    }
  }

  /// Grows the marks from the layers: backwards, and then forwards. Arithmetic of two tensors after the last layer,
  /// such as the decoding of boxes, would lose much and gain nothing.
  void mark_integer_ops() {
    const std::unordered_set<const Node*> before_layer = nodes_before(graph_, with_ranges_);
    const std::unordered_set<const Node*> in_float32 = preprocessing();
    for (const Node& node : std::views::reverse(graph_.nodes())) {
      if (!before_layer.contains(&node) || in_float32.contains(&node)) continue;
      const Values data = data_of(node);
      if (!has_integer_form(node) || !is_marked(settled(node.output())) || is_bias(node) ||
          !std::ranges::all_of(data, [&](const Value* x) { return known_.has(x) || prescribed_for(x->producer()); }))
        continue;
      mark_result(node.output());
      marked_.insert(data.begin(), data.end());
    }
    const std::unordered_set<const Node*> before_log = nodes_before_logarithms(graph_);
    for (const Node& node : graph_.nodes()) {
      const Values data = data_of(node);
      const bool is_wanted_at_end = reach_ == Reach::Ends || (data.size() == 1 && !node.is<ops::Binary>());
      const bool is_wanted = before_layer.contains(&node) || (is_wanted_at_end && !before_log.contains(&node));
      if (is_wanted && has_integer_form(node) && !data.empty() &&
          std::ranges::all_of(data, [&](const Value* x) { return is_marked(x); }))
        mark_result(node.output());
    }
  }

  bool is_bias(const Node& node) const {
    return std::ranges::any_of(node.inputs(), [&](const Value* input) {
      return has_ranges(input->producer()) && bias_after(layers_.at(&input->producer()).layer) == &node;
    });
  }

  bool only_moves_on(const Value* value) const {
    return std::ranges::all_of(value->uses(), [&](const Use& use) {
      return use.node->is<ops::ShapeOf>() || (shares_levels(*use.node) && is_marked(use.node->output()));
    });
  }

  /// What only moves on to a marked value is rounded at once, as that will be, and so moves as bytes.
  void pass_mark_back(const Node& node) {
    if (node.output_count() != 1 || !is_marked(node.output()) || !shares_levels(node)) return;
    for (const Value* x : data_of(node)) {
      const bool has_own = known_.is_trained(x) || (reach_ >= Reach::AllOps && is_prescribed(x->producer()));
      if (only_reader(x) == &node && !has_own) heirs_.insert(x);
      if (heirs_.contains(x) || known_.is_trained(x) || (known_.has(x) && only_moves_on(x))) marked_.insert(x);
    }
  }

  static bool is_prescribed(const Node& node) { return prescribed_for(node) || averages_levels(node); }

  /// The marked value that is not an heir, and whose levels reach this one whole or pooled. Null where there is none.
  const Value* origin_of(const Value* value) const {
    for (;;) {
      const Node& node = value->producer();
      const Values data = data_of(node);
      const bool passes_on = ops::commutes_with_quantization(node.op())
                                 ? !node.is<ops::Slice, ops::StridedSlice>()
                                 : reach_ >= Reach::AllOps && averages_levels(node);
      const auto is_constant_data = [](const Value* x) { return x->dtype() == DType::Float32 && x->constant(); };
      if (!passes_on || data.size() != 1 || !is_marked(data[0]) || std::ranges::any_of(node.inputs(), is_constant_data))
        return nullptr;
      value = data[0];
      if (!heirs_.contains(value)) return value;
    }
  }

  void choose_quantizations() {
    const auto choose = [&](const Value* value) {
      if (!is_marked(value) || heirs_.contains(value)) return;
      const auto prescribed = reach_ >= Reach::AllOps ? prescribed_for(value->producer()) : std::nullopt;
      const Value* origin = origin_of(value);
      chosen_[value] = prescribed ? *prescribed
                       : origin   ? chosen_.at(origin)
                                  : known_.quantization_of(known_.has(value) ? value : settled(value));
    };
    std::ranges::for_each(graph_.inputs(), choose);
    for (const Node& node : graph_.nodes()) std::ranges::for_each(node.outputs(), choose);
    for (const Node& node : std::views::reverse(graph_.nodes())) {
      for (const Value* x : node.inputs()) {
        if (heirs_.contains(x) && only_reader(x) == &node) chosen_[x] = chosen_.at(node.output());
      }
    }
  }

  /// The layers, and the light ops whose results go to nothing else.
  void find_readers_of_levels() {
    const auto reads_levels = [&](const Use& use) { return readers_of_levels_.contains(use.node); };
    for (const Node& node : std::views::reverse(graph_.nodes())) {
      const bool is_light = passes::is_elementwise(node) || shares_levels(node) || node.is<ops::Pool, ops::Reduce>();
      if (has_ranges(node) || node.is<ops::ShapeOf>() ||
          (is_light &&
           (made_as_levels_.contains(node.output()) || std::ranges::all_of(node.output()->uses(), reads_levels))))
        readers_of_levels_.insert(&node);
    }
  }

  void emit() {
    Rewriter at_start(graph_, graph_.nodes().begin());
    for (Value* input : graph_.inputs()) {
      at_start.set_provenance(input->producer().provenance());
      round(input, input, at_start);
    }
    // New nodes go before the next of the old ones.
    for (auto position = graph_.nodes().begin(); position != graph_.nodes().end();) {
      Node& node = *position;
      Rewriter before(graph_, position);
      Rewriter after(graph_, ++position);
      if (node.is_erased()) continue;
      after.set_provenance(node.provenance());
      if (layers_.contains(&node)) {
        emit_layer(layers_.at(&node), before);
        continue;
      }
      if (shares_levels(node) && is_marked(node.output()) && readers_of_levels_.contains(&node))
        round_inputs_alike(node, before);
      for (Value* output : node.outputs()) round(output, output, after);
    }
  }

  void emit_layer(const ChosenLayer& chosen, Rewriter& rewriter) {
    const Layer& layer = chosen.layer;
    Node& node = *layer.node;
    Value* result = node.output();
    ops::IntegerProduct product{node.op(), std::nullopt, chosen.factors};
    Values inputs = node.inputs();
    if (!chosen.by_row) {
      const Node& dequantize = node.input(0)->producer();
      product.input = dequantize.as<ops::DequantizeLinear>()->quantization;
      const Tensor* bias = inputs.size() > 2 ? inputs[2]->constant() : nullptr;
      if (const Node* add = bias_after(layer)) bias = add->input(add->input(0) == result ? 1 : 0)->constant();
      result = result_of(layer);
      inputs = {dequantize.input(0), inputs[1],
                rewriter.constant(corrected_bias(layer, chosen.factors, bias, chosen.input_means))};
    }
    Value* integer = rewriter.emit(product, inputs);
    result->replace_with(integer);
    round(result, integer, rewriter);
    Graph::erase(result->producer());
  }

  /// `value` has taken the place of `original`, or is that.
  void round(const Value* original, Value* value, Builder& builder) {
    if (!is_marked(original)) return;
    const std::vector<Use> uses = value->uses();
    const Quantization& quantization = chosen_.at(original);
    Value* levels = builder.emit(ops::QuantizeLinear{quantization}, {value});
    Value* rounded = builder.emit(ops::DequantizeLinear{quantization}, {levels});
    for (const Use& use : uses) {
      if (made_as_levels_.contains(original) || readers_of_levels_.contains(use.node))
        use.node->set_input(use.input, use.node->is<ops::ShapeOf>() ? levels : rounded);
    }
  }

  /// An op that moves levels needs all its inputs in those of its result.
  void round_inputs_alike(Node& node, Builder& builder) {
    const Quantization& quantization = chosen_.at(node.output());
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      Value* x = node.input(i);
      if (x->dtype() != DType::Float32 || x->constant() ||
          x->producer().op() == Op(ops::DequantizeLinear{quantization}))
        continue;
      Value* levels = builder.emit(ops::QuantizeLinear{quantization}, {x});
      node.set_input(i, builder.emit(ops::DequantizeLinear{quantization}, {levels}));
    }
  }

  Graph& graph_;
  KnownRanges& known_;
  Reach reach_;
  std::unordered_map<const Node*, ChosenLayer> layers_;
  /// The layers that do not go by row.
  std::unordered_set<const Node*> with_ranges_;
  std::unordered_set<const Value*> marked_;
  /// Marked values that take the quantization of their reader's result.
  std::unordered_set<const Value*> heirs_;
  /// Marked values whose floats will not exist.
  std::unordered_set<const Value*> made_as_levels_;
  std::unordered_map<const Value*, Quantization> chosen_;
  std::unordered_set<const Node*> readers_of_levels_;
};

}  // namespace

void place(Graph& graph, const std::vector<ChosenLayer>& layers, KnownRanges& known, Reach reach) {
  for (const Node& node : graph.nodes()) {
    for (const auto& region : node.regions()) place(*region, layers, known, std::min(reach, Reach::AllOps));
  }
  Placement(graph, layers, known, reach).run();
}

}  // namespace thaw::quantize
