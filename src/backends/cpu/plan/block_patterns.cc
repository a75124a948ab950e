#include <utility>

#include "backends/cpu/plan/fused_ops.h"
#include "backends/cpu/plan/known_conv.h"
#include "backends/cpu/plan/patterns.h"
#include "backends/fusion/patterns.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace thaw::cpu {
namespace {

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

// AveragePool(pointwise Conv(x))  ->  Conv(AveragePool(x)), where that leaves the convolution far fewer pixels.
bool pool_before_product(Node& node, Rewriter& rewriter) {
  constexpr int64_t kLeastShrinking = 2;
  // The pool may get more channels, each of which costs about as much as this many outputs of the convolution.
  constexpr int64_t kFewestOutputs = 32;
  const auto* pool = node.as<ops::Pool>();
  if (!pool || pool->kind != ops::Pool::Kind::Average || !node.input(0)->has_one_reader()) return false;
  const std::optional<KnownConv> conv = KnownConv::of(node.input(0)->producer());
  if (!conv || !conv->is_pointwise() || conv->shape.outputs < kFewestOutputs) return false;
  const FusedProduct& fused = *conv->fused;
  if (!fused.may_round || fused.has_residual || !fused.activation.is_identity()) return false;
  const std::optional<Shape> pooled = node.output()->type.shape();
  if (!pooled || element_count(*pooled, 0, 3) * kLeastShrinking > conv->shape.windows.input_pixels()) return false;
  Values inputs = conv->node->inputs();
  inputs[0] = rewriter.emit(node.op(), {inputs[0]});
  rewriter.set_provenance(conv->node->provenance());
  return Rewriter::replace(node, rewriter.emit(fused, inputs));
}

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
  rewriter.set_provenance(depthwise->node->provenance());
  return replace_with_block(expand, *depthwise, project, rewriter, threads) ||
         (expand && replace_with_block(std::nullopt, *depthwise, project, rewriter, threads));
}

}  // namespace thaw::cpu
