#include <algorithm>
#include <set>

#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/opencv/dialect.h"

namespace thaw::tf::opencv {
namespace {

constexpr DataType kFloat{1};

/// The attributes of a node, to be changed.
Attrs& edit(SourceNode& node) {
  const auto copy = std::make_shared<Attrs>(*node.attrs);
  node.attrs = copy;
  return *copy;
}

void mark(SourceNode& node) { node.op = text("{}{}", kPrefix, node.op); }

class Combiner {
 public:
  Combiner(std::vector<SourceNode> nodes, const std::vector<SourceNode>& weights)
      : nodes_(std::move(nodes)), weights_(weights) {
    for (size_t i = 0; i < nodes_.size(); ++i) positions_[nodes_[i].name] = i;
  }

  std::vector<SourceNode> combine() && {
    const size_t own = nodes_.size();
    for (size_t i = 0; i < own; ++i) prefer_weights(nodes_[i]);
    add_weights();
    for (size_t i = 0; i < own; ++i) fold_space_to_batch(nodes_[i]);
    swap_box_coordinates(own);
    for (size_t i = 0; i < own; ++i) restate(nodes_[i]);
    for (SourceNode& node : nodes_) {
      if (node.op == "Const") mark(node);
    }
    return std::move(nodes_);
  }

 private:
  SourceNode* producer(const std::string& input) {
    const auto found = positions_.find(TensorName::parse(input).node);
    return found != positions_.end() ? &nodes_[found->second] : nullptr;
  }

  /// A text graph may keep a weight's node with its values left out. Its control inputs mean nothing.
  void prefer_weights(SourceNode& node) const {
    std::erase_if(node.inputs, [](const std::string& input) { return input.starts_with('^'); });
    const SourceNode* saved = node.op == "Const" ? weights_.find(node.name) : nullptr;
    if (saved && saved->op == "Const") node = *saved;
  }

  void add_weights() {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const std::string& input : std::vector(nodes_[i].inputs)) {
        const SourceNode* saved = producer(input) ? nullptr : weights_.find(TensorName::parse(input).node);
        if (!saved) continue;
        positions_[saved->name] = nodes_.size();
        nodes_.push_back(*saved);
      }
    }
  }

  /// OpenCV reads a SpaceToBatchND as the dilation and the padding, equal on both sides, of the convolution after it.
  void fold_space_to_batch(SourceNode& conv) {
    const bool convolves = (conv.op == "Conv2D" || conv.op == "DepthwiseConv2dNative") && !conv.inputs.empty();
    const SourceNode* spread = convolves ? producer(conv.inputs[0]) : nullptr;
    if (!spread || spread->op != "SpaceToBatchND") return;
    const auto constant = [&](size_t input, int64_t count) {
      const SourceNode* source = input < spread->inputs.size() ? producer(spread->inputs[input]) : nullptr;
      const Tensor numbers = source && source->op == "Const" ? source->attrs->tensor("value") : Tensor();
      require(numbers.size() == count, "node '{}': a text graph's block and paddings must be constants", spread->name);
      return to_ints(numbers);
    };
    const Ints block = constant(1, 2);
    const Ints paddings = constant(2, 4);
    Attrs& attrs = edit(conv);
    attrs.set("dilations", {Ints{1, block[0], block[1], 1}, true});
    attrs.set("explicit_paddings", {Ints{0, 0, paddings[0], paddings[0], paddings[2], paddings[2], 0, 0}, true});
    attrs.set_one<std::string>("padding", "EXPLICIT");
    conv.inputs[0] = spread->inputs[0];
    dropped_.insert(spread->name);
  }

  /// `loc_pred_transposed` turns a layer's y, x, height, width into x, y, width, height, in its weights and its bias.
  void swap_box_coordinates(size_t own) {
    std::set<std::string> layers;
    for (size_t i = 0; i < own; ++i) {
      const SourceNode& layer = nodes_[i];
      if (layer.op == "DetectionOutput" || !layer.attrs->flag("loc_pred_transposed", false)) continue;
      require(layer.inputs.size() == 2, "node '{}' must have two inputs", layer.name);
      layers.insert(layer.name);
      swap_second_input(i, layer.attrs->flag("transpose_b", false) ? 0 : -1);
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const SourceNode& node = nodes_[i];
      const bool adds = (node.op == "BiasAdd" || node.op == "Add" || node.op == "AddV2") && node.inputs.size() == 2;
      if (adds && layers.contains(TensorName::parse(node.inputs[0]).node)) swap_second_input(i, -1);
    }
  }

  void swap_second_input(size_t index, int64_t axis) {
    SourceNode swap{nodes_[index].name + "/swapped", text("{}SwapPairs", kPrefix), {nodes_[index].inputs[1]}};
    edit(swap).set_one("axis", axis);
    nodes_[index].inputs[1] = swap.name;
    nodes_.push_back(std::move(swap));
  }

  void restate(SourceNode& node) const {
    static const std::set<std::string_view> kAlwaysOwn{"DetectionOutput", "Flatten", "L2Normalize",
                                                       "PriorBox",        "Reshape", "Softmax"};
    const bool has_own_form = node.inputs.size() == 3 && (node.op == "CropAndResize" || node.op.starts_with("Resize"));
    if (kAlwaysOwn.contains(node.op) || has_own_form || (node.op == "Mul" && node.attrs->has("axis"))) {
      mark(node);
    } else if (node.op == "BatchToSpaceND" && !dropped_.empty()) {
      node.op = "Identity";
    } else if (dropped_.contains(node.name)) {
      node = {node.name, "NoOp"};
    } else if (node.op.starts_with("FusedBatchNorm")) {
      if (!node.attrs->has("is_training")) edit(node).set_one("is_training", false);
      if (!node.attrs->has("epsilon")) edit(node).set_one("epsilon", 1e-5F);
    } else if (node.op == "Placeholder") {
      restate_placeholder(edit(node));
    }
  }

  /// Pictures are fed as floats, and at any size.
  static void restate_placeholder(Attrs& attrs) {
    const DType dtype = attrs.dtype("dtype", DType::Float32);
    if (!attrs.has("dtype") || dtype == DType::UInt8 || is_half(dtype)) attrs.set_one("dtype", kFloat);
    PartialShape shape = attrs.shape("shape");
    if (shape && !shape->empty()) std::fill(shape->begin(), shape->end() - 1, -1);
    attrs.set_one("shape", shape);
  }

  std::vector<SourceNode> nodes_;
  NodeIndex weights_;
  std::map<std::string, size_t> positions_;
  std::set<std::string> dropped_;
};

bool lacks_nodes(const Source& source) {
  std::set<std::string_view> names;
  for (const SourceNode& node : source.nodes) names.insert(node.name);
  const auto is_lacking = [&](const std::string& input) {
    return !input.starts_with('^') && !names.contains(TensorName::parse(input).node);
  };
  return std::ranges::any_of(source.nodes,
                             [&](const SourceNode& node) { return std::ranges::any_of(node.inputs, is_lacking); });
}

/// The text graph is the one that is text, or else the one that needs the other's nodes.
bool are_swapped(const Source& text_graph, const Source& weights) {
  return text_graph.is_text != weights.is_text ? weights.is_text : lacks_nodes(weights) && !lacks_nodes(text_graph);
}

}  // namespace

Source combine(Source text_graph, Source weights) {
  if (are_swapped(text_graph, weights)) std::swap(text_graph, weights);
  return {.format = "GraphDef",
          .nodes = Combiner(std::move(text_graph.nodes), weights.nodes).combine(),
          .library = std::move(weights.library),
          .checkpoint = weights.checkpoint,
          .is_opencv = true};
}

}  // namespace thaw::tf::opencv
