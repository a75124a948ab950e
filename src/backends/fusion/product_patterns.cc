#include <utility>

#include "backends/cpu/plan/fused_ops.h"
#include "backends/cpu/plan/patterns.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace thaw::cpu {
namespace {

/// The layer that makes this value, if nothing else reads it.
const Layer* private_layer(const Value* value) { return value->has_one_reader() ? value->made_by<Layer>() : nullptr; }

/// Whether a layer can compute this node, given its constant weights.
bool is_product(const Node& node, const Tensor& weights) {
  const auto* matmul = node.as<ops::MatMul>();
  return matmul ? !matmul->transpose_a && weights.rank() == 2 : has_operator(node.op());
}

/// Whether each output channel reads one input channel, or may do so for all that is known.
bool may_be_depthwise(const Node& layer) {
  const Shape& weights = layer.input(1)->constant()->shape();
  return layer.as<Layer>()->product.as<ops::Conv>() != nullptr && weights[weights.size() - 2] == 1;
}

/// Whether `vector` is a constant with one number for each channel of `x`, and adds no axis to it.
bool is_per_channel(const Value* vector, const Value* x) {
  const Tensor* constant = vector->constant();
  return constant != nullptr && x->type.has_rank() && constant->rank() >= 1 && constant->rank() <= x->type.rank() &&
         constant->size() == constant->shape().back() && x->type.dim(-1) == constant->size();
}

/// A layer that is a convolution of pictures with known shapes.
struct KnownConv {
  Node* node;
  const Layer* layer;
  ConvShape shape;

  static std::optional<KnownConv> of(Node& node) {
    const auto* layer = node.as<Layer>();
    const auto* conv = layer ? layer->product.as<ops::Conv>() : nullptr;
    const auto has_pixels = [](const Value* value) {
      const std::optional<Shape> shape = value->type.shape();
      return shape && shape->size() == 4 && element_count(*shape) > 0;
    };
    if (!conv || !has_pixels(node.input(0)) || !has_pixels(node.output())) return std::nullopt;
    const Shape x = *node.input(0)->type.shape();
    const Shape& weights = node.input(1)->constant()->shape();
    const ConvShape shape{*windows_of(x[0], conv->sliding(x, weights)), x[3], weights[3], x[3] / weights[2]};
    return is_tractable(shape) ? std::optional(KnownConv{&node, layer, shape}) : std::nullopt;
  }

  /// The convolution before this one, if nothing else reads it.
  std::optional<KnownConv> previous() const {
    return node->input(0)->has_one_reader() ? of(node->input(0)->producer()) : std::nullopt;
  }

  bool is_pointwise() const { return shape.groups == 1 && shape.windows.is_identity(); }
  bool is_depthwise() const {
    return shape.groups > 1 && shape.groups == shape.inputs && shape.groups == shape.outputs;
  }
  Separable::Stage stage() const { return {shape.outputs, layer->activation}; }
};

bool replace_with_block(const std::optional<KnownConv>& expand, const KnownConv& depthwise,
                        const std::optional<KnownConv>& project, Rewriter& rewriter, int threads) {
  const KnownConv& first = expand ? *expand : depthwise;
  const KnownConv& last = project ? *project : depthwise;
  const Separable block{depthwise.shape.windows, first.shape.inputs, expand ? expand->stage() : Separable::Stage(),
                        depthwise.stage(), project ? project->stage() : Separable::Stage()};
  if (first.node == last.node || !block.pays(threads)) return false;
  Values inputs = {first.node->input(0)};
  for (const std::optional<KnownConv>& stage : {expand, std::optional(depthwise), project}) {
    if (stage) inputs.insert(inputs.end(), stage->node->inputs().begin() + 1, stage->node->inputs().end());
  }
  return Rewriter::replace(*last.node, rewriter.emit(SeparableBlock{block, last.layer->has_residual}, inputs));
}

}  // namespace

// Conv, ConvTranspose or MatMul with constant weights  ->  Layer, with a bias of zeros if it had none.
bool make_layer(Node& node, Rewriter& rewriter, const Filters& may_round) {
  const Tensor* weights = node.inputs().size() >= 2 ? node.input(1)->constant() : nullptr;
  if (!weights || weights->dtype() != DType::Float32 || weights->size() == 0 || !is_product(node, *weights))
    return false;
  const Dim channels = node.output()->type.dim(-1);
  if (!channels.is_number()) return false;
  const Layer layer{.product = node.op(), .may_round = may_round.contains(weights->bytes().data())};
  Values inputs = node.inputs();
  if (inputs.size() == layer.bias_input())
    inputs.push_back(rewriter.constant(Tensor(DType::Float32, {channels.number()})));
  return Rewriter::replace(node, rewriter.emit(layer, inputs));
}

// Layer(x, w, b) + c  ->  Layer(x, w, b + c), where c is one constant for each channel.
// Layer(x, w, b) + y  ->  Layer(x, w, b, y), where y has the layer's shape.
bool fuse_addition(Node& add, Rewriter& rewriter) {
  if (add.op() != Op(ops::Binary{ops::Binary::Kind::Add})) return false;
  for (const size_t side : {1, 0}) {
    Value* product = add.input(side);
    Value* other = add.input(1 - side);
    const Layer* layer = private_layer(product);
    if (!layer || !layer->activation.is_identity()) continue;
    Layer fused = *layer;
    Values inputs = product->producer().inputs();
    if (is_per_channel(other, product)) {
      Value*& bias = inputs[layer->bias_input()];
      bias =
          rewriter.emit(add.op(), {bias, rewriter.constant(other->constant()->reshaped({other->constant()->size()}))});
    } else if (same_shape(product->type, other->type) && !layer->has_residual &&
               !may_be_depthwise(product->producer())) {
      fused.has_residual = true;
      inputs.push_back(other);
    } else {
      continue;
    }
    rewriter.set_name(product->producer().name());
    return Rewriter::replace(add, rewriter.emit(fused, inputs));
  }
  return false;
}

// Clamp(Layer)  ->  Layer with bounds.
bool fuse_clamp(Node& clamp, Rewriter& rewriter) {
  const auto* bounds = clamp.as<ops::Clamp>();
  const Layer* layer = bounds ? private_layer(clamp.input(0)) : nullptr;
  if (!layer || !layer->activation.is_identity()) return false;
  Layer fused = *layer;
  fused.activation.bounds = {static_cast<float>(bounds->low), static_cast<float>(bounds->high)};
  const Node& producer = clamp.input(0)->producer();
  rewriter.set_name(producer.name());
  return Rewriter::replace(clamp, rewriter.emit(fused, producer.inputs()));
}

// Pointwise(Layer), of that one input  ->  Layer with a formula.
bool fuse_activation(Node& pointwise, Rewriter& rewriter) {
  const auto* op = pointwise.as<Pointwise>();
  const Layer* layer = op && pointwise.inputs().size() == 1 ? private_layer(pointwise.input(0)) : nullptr;
  if (!layer || !layer->activation.formula.steps.empty()) return false;
  Layer fused = *layer;
  fused.activation.formula = op->formula;
  const Node& producer = pointwise.input(0)->producer();
  rewriter.set_name(producer.name());
  return Rewriter::replace(pointwise, rewriter.emit(fused, producer.inputs()));
}

// Affine(Standardize(x), scale, shift), all along the last axis  ->  LayerNorm(x, scale, shift)
bool fuse_layer_norm(Node& affine, Rewriter& rewriter) {
  if (!affine.as<ops::Affine>()) return false;
  const Value* normal = affine.input(0);
  const auto* standardize = normal->made_by<ops::Standardize>();
  if (!standardize || normal->dtype() != DType::Float32 || !normal->has_one_reader() ||
      !is_per_channel(affine.input(1), normal) || !is_per_channel(affine.input(2), normal) ||
      !is_last_axis(standardize->axes, normal->type)) {
    return false;
  }
  const LayerNorm fused{static_cast<float>(standardize->epsilon)};
  return Rewriter::replace(affine,
                           rewriter.emit(fused, {normal->producer().input(0), affine.input(1), affine.input(2)}));
}

// Concat(Layer, ...) along the channels  ->  JoinedLayers
bool join_layers(Node& concat, Rewriter& rewriter) {
  if (!concat.as<ops::Concat>() || concat.output()->dtype() != DType::Float32) return false;
  const Tensor* axis = concat.input(0)->constant();
  const std::optional<Shape> shape = concat.output()->type.shape();
  if (axis == nullptr || !shape || !is_last_axis({to_int(*axis)}, concat.output()->type)) return false;
  const auto has_shape = [](const Value* value) { return value->type.shape().has_value(); };
  if (!std::ranges::all_of(concat.inputs(), has_shape)) return false;
  JoinedLayers joined{.shape = *shape};
  Values inputs;
  for (Value* part : std::span(concat.inputs()).subspan(1)) {
    const Layer* layer = private_layer(part);
    const Node& producer = part->producer();
    const bool joins = layer != nullptr && !layer->has_residual && layer->product.as<ops::MatMul>() == nullptr &&
                       !may_be_depthwise(producer) && std::ranges::all_of(producer.inputs(), has_shape);
    const Values read = joins ? producer.inputs() : Values{part};
    joined.parts.push_back({joins ? std::optional(*layer) : std::nullopt, read.size(), part->type.dim(-1).number()});
    inputs.insert(inputs.end(), read.begin(), read.end());
  }
  return inputs.size() > joined.parts.size() && Rewriter::replace(concat, rewriter.emit(joined, inputs));
}

// [pointwise Layer ->] depthwise Layer [-> pointwise Layer]  ->  SeparableBlock, where its cost model says so.
bool fuse_separable(Node& last, Rewriter& rewriter, int threads) {
  std::optional<KnownConv> project;
  std::optional<KnownConv> depthwise = KnownConv::of(last);
  if (depthwise && depthwise->is_pointwise()) project = std::exchange(depthwise, depthwise->previous());
  if (!depthwise || !depthwise->is_depthwise()) return false;
  if (!project && last.output()->has_one_reader()) {
    // The longer block gets its turn when the sweep reaches the reader.
    const std::optional<KnownConv> next = KnownConv::of(*last.output()->uses().front().node);
    if (next && next->is_pointwise()) return false;
  }
  std::optional<KnownConv> expand = depthwise->previous();
  if (expand && (!expand->is_pointwise() || expand->layer->has_residual)) expand.reset();
  rewriter.set_name(depthwise->node->name());
  return replace_with_block(expand, *depthwise, project, rewriter, threads) ||
         (expand && replace_with_block(std::nullopt, *depthwise, project, rewriter, threads));
}

}  // namespace thaw::cpu
