#include "backends/fusion/patterns.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/expr.h"
#include "ops/int8.h"
#include "ops/matmul.h"
#include "ops/rules.h"

namespace thaw::fusion {
namespace {

/// Whether a FusedProduct can compute this node, given its constant weights.
bool is_product(const Node& node, const Tensor& weights, const Capabilities& capabilities) {
  if (const auto* matmul = node.as<ops::MatMul>()) return !matmul->transpose_a && weights.rank() == 2;
  if (node.is<ops::IntegerProduct>()) return true;
  return node.is<ops::Conv, ops::ConvTranspose>() && capabilities.takes_convolution(node.op());
}

bool is_dense(const Op& product) {
  const auto* integer = product.as<ops::IntegerProduct>();
  return (integer ? integer->product : product).is<ops::MatMul>();
}

bool can_add_residual(const Node& node, const Capabilities& capabilities) {
  const auto& product = *node.as<FusedProduct>();
  return !product.has_residual &&
         (capabilities.depthwise_residual || !product.is_depthwise(node.input(1)->constant()->shape()));
}

/// The constant as one matrix, where it is that behind axes of size 1.
std::optional<Tensor> single_matrix(const Value* value) {
  const Tensor* constant = value->constant();
  if (!constant || constant->dtype() != DType::Float32 || constant->rank() < 2) return std::nullopt;
  const Shape matrix = ops::part(constant->shape(), constant->rank() - 2);
  return element_count(constant->shape(), 0, constant->rank() - 2) == 1 ? std::optional(constant->reshaped(matrix))
                                                                        : std::nullopt;
}

ops::Expr with_rank(ops::Expr x, int64_t rank) {
  while (x.type().rank() < rank) x = expand_dims(x, 0);
  return x;
}

}  // namespace

bool is_channel_vector(const Value* vector, const Value* x) {
  const Tensor* constant = vector->constant();
  return constant != nullptr && x->type.has_rank() && constant->rank() >= 1 && constant->rank() <= x->type.rank() &&
         constant->size() == constant->shape().back() && x->type.dim(-1) == constant->size();
}

// MatMul(x, w[1, ..., m, n])  ->  MatMul(x, w[m, n])
// MatMul<transposed>(x, w)    ->  MatMul(Transpose(x), w)
// Either can become a FusedProduct, whose weights are packed once.
bool flatten_weights(Node& node, Rewriter& rewriter) {
  const auto* op = node.as<ops::MatMul>();
  const std::optional<Tensor> weights = op ? single_matrix(node.input(1)) : std::nullopt;
  if (!weights || !node.output()->type.has_rank() || (!op->transpose_a && node.input(1)->type.has_rank(2)))
    return false;
  const int64_t rank = node.output()->type.rank();
  ops::Expr x = with_rank({rewriter, node.input(0)}, rank);
  if (op->transpose_a) x = transpose(x, ops::joined(iota(rank - 2), {rank - 1, rank - 2}));
  return Rewriter::replace(node, emit(ops::MatMul{false, op->transpose_b}, {x, x.with(*weights)}).value());
}

// MatMul(w, x), where x is one column  ->  MatMul<transposed>(x as a row, w) as a column
bool put_weights_last(Node& node, Rewriter& rewriter) {
  const auto* op = node.as<ops::MatMul>();
  const std::optional<Tensor> weights = op && !node.input(1)->constant() ? single_matrix(node.input(0)) : std::nullopt;
  if (!weights || node.output()->type.dim(-1) != 1) return false;
  ops::Expr x = with_rank({rewriter, node.input(1)}, node.output()->type.rank());
  if (!op->transpose_b) x = expand_dims(squeeze(x, {-1}), -2);
  const ops::Expr row = emit(ops::MatMul{false, !op->transpose_a}, {x, x.with(*weights)});
  return Rewriter::replace(node, expand_dims(squeeze(row, {-2}), -1).value());
}

// A product with constant weights  ->  FusedProduct, with a bias of zeros if it had none.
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
    rewriter.set_provenance(product->producer().provenance());
    return Rewriter::replace(add, rewriter.emit(fused, inputs));
  }
  return false;
}

// Reshape(FusedProduct) + y  ->  Reshape(FusedProduct + Reshape(y)), where the sum then fits into the product: y is a
// bias for each head, or a residual. A dense layer on a sequence is a product of two matrices between two views.
bool move_addition_before_view(Node& add, Rewriter& rewriter) {
  const auto* binary = add.as<ops::Binary>();
  for (size_t side = 0; binary && binary->kind == ops::Binary::Kind::Add && side < 2; ++side) {
    const Value* viewed = add.input(side);
    const Node& view = viewed->producer();
    const FusedProduct* fused =
        view.op().is_view() && viewed->has_one_reader() ? unshared_product(view.input(0)) : nullptr;
    if (!fused || !is_dense(fused->product) || !fused->activation.is_identity() || fused->has_residual ||
        !view.input(0)->type.has_rank(2) || !same_shape(viewed->type, add.output()->type))
      continue;
    const ops::Expr other(rewriter, add.input(1 - side));
    const int64_t channels = view.input(0)->type.dim(-1).number();
    const Dims& dims = *viewed->type.dims;
    const bool is_bias = other.constant() && other.constant()->size() == channels &&
                         std::equal(other.type().dims->rbegin(), other.type().dims->rend(), dims.rbegin());
    if (!is_bias && (other.type().dims != dims || view.input(0)->type.dim(0) * channels != product(dims))) continue;
    Values inputs = view.inputs();
    inputs[0] = (other.with(inputs[0]) + reshape(other, is_bias ? Ints{channels} : Ints{-1, channels})).value();
    return Rewriter::replace(add, rewriter.emit(view.op(), inputs));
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
  rewriter.set_provenance(producer.provenance());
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
  rewriter.set_provenance(producer.provenance());
  return Rewriter::replace(pointwise, rewriter.emit(fused, producer.inputs()));
}

}  // namespace thaw::fusion
