#include "backends/fusion/patterns.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace thaw::fusion {
namespace {

/// Whether a FusedProduct can compute this node, given its constant weights.
bool is_product(const Node& node, const Tensor& weights, const Capabilities& capabilities) {
  if (const auto* matmul = node.as<ops::MatMul>()) return !matmul->transpose_a && weights.rank() == 2;
  return node.is<ops::Conv, ops::ConvTranspose>() && capabilities.takes_convolution(node.op());
}

bool can_add_residual(const Node& node, const Capabilities& capabilities) {
  const auto& product = *node.as<FusedProduct>();
  return !product.has_residual &&
         (capabilities.depthwise_residual || !product.is_depthwise(node.input(1)->constant()->shape()));
}

}  // namespace

bool is_channel_vector(const Value* vector, const Value* x) {
  const Tensor* constant = vector->constant();
  return constant != nullptr && x->type.has_rank() && constant->rank() >= 1 && constant->rank() <= x->type.rank() &&
         constant->size() == constant->shape().back() && x->type.dim(-1) == constant->size();
}

// Conv, ConvTranspose or MatMul with constant weights  ->  FusedProduct, with a bias of zeros if it had none.
bool make_fused_product(Node& node, Rewriter& rewriter, const Capabilities& capabilities, const Filters& may_round) {
  const Tensor* weights = node.inputs().size() >= 2 ? node.input(1)->constant() : nullptr;
  if (!weights || weights->dtype() != DType::Float32 || weights->size() == 0 ||
      !is_product(node, *weights, capabilities))
    return false;
  const Dim channels = node.output()->type.dim(-1);
  if (!channels.is_number()) return false;
  const FusedProduct fused{.product = node.op(), .may_round = may_round.contains(weights->bytes().data())};
  Values inputs = node.inputs();
  if (inputs.size() == fused.bias_input())
    inputs.push_back(rewriter.constant(Tensor(DType::Float32, {channels.number()})));
  return Rewriter::replace(node, rewriter.emit(fused, inputs));
}

// FusedProduct(x, w, b) + c  ->  FusedProduct(x, w, b + c), where c is one constant for each channel.
// FusedProduct(x, w, b) + y  ->  FusedProduct(x, w, b, y), where y has the product's shape.
bool fuse_addition(Node& add, Rewriter& rewriter, const Capabilities& capabilities) {
  if (add.op() != Op(ops::Binary{ops::Binary::Kind::Add})) return false;
  for (const size_t side : {1, 0}) {
    Value* product = add.input(side);
    Value* other = add.input(1 - side);
    const FusedProduct* before = unshared_product(product);
    if (!before || !before->activation.is_identity()) continue;
    FusedProduct fused = *before;
    Values inputs = product->producer().inputs();
    if (is_channel_vector(other, product)) {
      Value*& bias = inputs[before->bias_input()];
      bias =
          rewriter.emit(add.op(), {bias, rewriter.constant(other->constant()->reshaped({other->constant()->size()}))});
    } else if (same_shape(product->type, other->type) && can_add_residual(product->producer(), capabilities)) {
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

// Clamp(FusedProduct)  ->  FusedProduct with bounds.
bool fuse_clamp(Node& clamp, Rewriter& rewriter) {
  const auto* bounds = clamp.as<ops::Clamp>();
  const FusedProduct* before = bounds ? unshared_product(clamp.input(0)) : nullptr;
  if (!before || !before->activation.is_identity()) return false;
  FusedProduct fused = *before;
  fused.activation.bounds = {static_cast<float>(bounds->low), static_cast<float>(bounds->high)};
  const Node& producer = clamp.input(0)->producer();
  rewriter.set_name(producer.name());
  return Rewriter::replace(clamp, rewriter.emit(fused, producer.inputs()));
}

// Pointwise(FusedProduct), of that one input  ->  FusedProduct with a formula.
bool fuse_activation(Node& pointwise, Rewriter& rewriter) {
  const auto* op = pointwise.as<Pointwise>();
  const FusedProduct* before = op && pointwise.inputs().size() == 1 ? unshared_product(pointwise.input(0)) : nullptr;
  if (!before || !before->activation.formula.steps.empty()) return false;
  FusedProduct fused = *before;
  fused.activation.formula = op->formula;
  const Node& producer = pointwise.input(0)->producer();
  rewriter.set_name(producer.name());
  return Rewriter::replace(pointwise, rewriter.emit(fused, producer.inputs()));
}

}  // namespace thaw::fusion
