#include <utility>

#include "backends/cpu/plan/fused_ops.h"
#include "backends/cpu/plan/patterns.h"
#include "backends/fusion/patterns.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace thaw::cpu {
namespace {

/// A FusedProduct that is a convolution of pictures with known shapes.
struct KnownConv {
  Node* node;
  const FusedProduct* fused;
  ConvShape shape;

  static std::optional<KnownConv> of(Node& node) {
    const auto* fused = node.as<FusedProduct>();
    const auto* conv = fused ? fused->product.as<ops::Conv>() : nullptr;
    const auto has_pixels = [](const Value* value) {
      const std::optional<Shape> shape = value->type.shape();
      return shape && shape->size() == 4 && element_count(*shape) > 0;
    };
    if (!conv || !has_pixels(node.input(0)) || !has_pixels(node.output())) return std::nullopt;
    const Shape x = *node.input(0)->type.shape();
    const Shape& weights = node.input(1)->constant()->shape();
    const ConvShape shape{*fusion::windows_of(x[0], conv->sliding(x, weights)), x[3], weights[3], x[3] / weights[2]};
    return is_tractable(shape) ? std::optional(KnownConv{&node, fused, shape}) : std::nullopt;
  }

  /// The convolution before this one, if nothing else reads it.
  std::optional<KnownConv> previous() const {
    return node->input(0)->has_one_reader() ? of(node->input(0)->producer()) : std::nullopt;
  }

  bool is_pointwise() const { return shape.groups == 1 && shape.windows.is_identity(); }
  bool is_depthwise() const {
    return shape.groups > 1 && shape.groups == shape.inputs && shape.groups == shape.outputs;
  }
  Separable::Stage stage() const { return {shape.outputs, fused->activation}; }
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
  return Rewriter::replace(*last.node, rewriter.emit(SeparableBlock{block, last.fused->has_residual}, inputs));
}

}  // namespace

// Concat(FusedProduct, ...) along the channels  ->  JoinedProducts
bool join_products(Node& concat, Rewriter& rewriter) {
  if (!concat.as<ops::Concat>() || concat.output()->dtype() != DType::Float32) return false;
  const Tensor* axis = concat.input(0)->constant();
  const std::optional<Shape> shape = concat.output()->type.shape();
  if (axis == nullptr || !shape || !fusion::is_last_axis({to_int(*axis)}, concat.output()->type)) return false;
  const auto has_shape = [](const Value* value) { return value->type.shape().has_value(); };
  if (!std::ranges::all_of(concat.inputs(), has_shape)) return false;
  JoinedProducts joined{.shape = *shape};
  Values inputs;
  for (Value* part : std::span(concat.inputs()).subspan(1)) {
    const FusedProduct* fused = fusion::unshared_product(part);
    const Node& producer = part->producer();
    const bool joins = fused != nullptr && !fused->has_residual && fused->product.as<ops::MatMul>() == nullptr &&
                       !fused->is_depthwise(producer.input(1)->constant()->shape()) &&
                       std::ranges::all_of(producer.inputs(), has_shape);
    const Values read = joins ? producer.inputs() : Values{part};
    joined.parts.push_back({joins ? std::optional(*fused) : std::nullopt, read.size(), part->type.dim(-1).number()});
    inputs.insert(inputs.end(), read.begin(), read.end());
  }
  return inputs.size() > joined.parts.size() && Rewriter::replace(concat, rewriter.emit(joined, inputs));
}

// [pointwise Conv ->] depthwise Conv [-> pointwise Conv]  ->  SeparableBlock, where its cost model says so.
bool fuse_separable(Node& last, Rewriter& rewriter, int threads) {
  std::optional<KnownConv> project;
  std::optional<KnownConv> depthwise = KnownConv::of(last);
  if (depthwise && depthwise->is_pointwise()) project = std::exchange(depthwise, depthwise->previous());
  if (!depthwise || !depthwise->is_depthwise()) return false;
  if (!project && last.output()->has_one_reader()) {
    // The longer block is tried when the sweep reaches the reader.
    const std::optional<KnownConv> next = KnownConv::of(*last.output()->uses().front().node);
    if (next && next->is_pointwise()) return false;
  }
  std::optional<KnownConv> expand = depthwise->previous();
  if (expand && (!expand->is_pointwise() || expand->fused->has_residual)) expand.reset();
  rewriter.set_name(depthwise->node->name());
  return replace_with_block(expand, *depthwise, project, rewriter, threads) ||
         (expand && replace_with_block(std::nullopt, *depthwise, project, rewriter, threads));
}

}  // namespace thaw::cpu
