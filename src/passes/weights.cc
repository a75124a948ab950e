// Scales and shifts that follow a linear layer move into its weights and its bias. A batch norm is one of each.
#include <algorithm>
#include <cmath>

#include "graph/inference.h"
#include "ops/conv.h"
#include "ops/filters.h"
#include "ops/matmul.h"
#include "ops/strided.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

using enum Binary::Kind;

/// Whether the value is a finite constant that varies, if at all, along the last axis of `x` alone.
bool is_channel_constant(const Value* value, const Value* x) {
  const Tensor* constant = value->constant();
  if (!constant || constant->dtype() != DType::Float32 || !keeps_shape(x, value)) return false;
  return (constant->rank() == 0 || constant->size() == constant->shape().back()) &&
         std::ranges::all_of(constant->values<float>(), [](float number) { return std::isfinite(number); });
}

/// A Conv, ConvTranspose or MatMul with constant float32 weights, and its bias, which for a MatMul is an Add after it.
struct LinearOp {
  const Node* node = nullptr;
  Value* bias = nullptr;
  /// The axis of the weights that counts the output channels.
  int64_t channel_axis = -1;

  /// Absent unless one reader alone sees the layer's result.
  static std::optional<LinearOp> ending_in(const Value* value) {
    if (!value->has_one_reader() || value->dtype() != DType::Float32) return std::nullopt;
    if (const auto [product, bias] = inputs_of(value, Add); product) {
      std::optional<LinearOp> layer =
          product->made_by<ops::MatMul>() && is_channel_constant(bias, product) ? ending_in(product) : std::nullopt;
      if (layer) layer->bias = bias;
      return layer;
    }
    const Node& node = value->producer();
    const auto bias_at = [&](size_t index) { return index < node.inputs().size() ? node.input(index) : nullptr; };
    LinearOp layer;
    if (node.as<ops::Conv>()) layer = {&node, bias_at(2)};
    if (const auto* op = node.as<ops::ConvTranspose>())
      layer = {&node, bias_at(op->bias_input()), op->groups == 1 ? -2 : 0};
    if (const auto* op = node.as<ops::MatMul>()) layer = {&node, nullptr, op->transpose_b ? -2 : -1};
    return layer.node && node.input(1)->constant() ? std::optional(layer) : std::nullopt;
  }

  bool is_matmul() const { return node->as<ops::MatMul>(); }
  bool can_scale() const { return channel_axis != 0; }

  Expr emit_with(Expr weights, std::optional<Expr> new_bias) const {
    Exprs inputs{weights.with(node->input(0)), weights};
    if (is_matmul()) return new_bias ? emit(node->op(), inputs) + *new_bias : emit(node->op(), inputs);
    if (const auto* op = node->as<ops::ConvTranspose>(); op && !op->growth)
      inputs.push_back(weights.with(node->input(2)));
    if (new_bias) inputs.push_back(broadcast_to(*new_bias, weights.ints({node->output()->type.dim(-1).number()})));
    return emit(node->op(), inputs);
  }
};

/// x * scale + shift, where either may be missing.
struct Adjustment {
  Value* x = nullptr;
  Value* scale = nullptr;
  Value* shift = nullptr;
  /// The scale divides, or the shift is taken away.
  bool is_inverse = false;
};

Adjustment adjustment_at(const Node& node) {
  if (node.as<ops::Affine>()) return {node.input(0), node.input(1), node.input(2)};
  const auto* op = node.as<Binary>();
  if (!op) return {};
  const size_t side = (op->kind == Add || op->kind == Mul) && node.input(0)->constant() ? 1 : 0;
  if (op->kind == Mul || op->kind == Div) return {node.input(side), node.input(1 - side), nullptr, op->kind == Div};
  if (op->kind == Add || op->kind == Sub) return {node.input(side), nullptr, node.input(1 - side), op->kind == Sub};
  return {};
}

// The reference kernel would do, but this is the one pass over all the weights that loading makes.
Tensor scaled_along(const Tensor& weights, int64_t axis, const Tensor& scale) {
  const ops::AroundAxis shape(weights.shape(), axis);
  std::vector<float> row(shape.size * shape.inner);
  for (int64_t i = 0; i < std::ssize(row); ++i) row[i] = scale.data<float>()[scale.size() == 1 ? 0 : i / shape.inner];
  Tensor result = uninitialized(DType::Float32, weights.shape());
  for (int64_t start = 0; start < weights.size(); start += std::ssize(row)) {
    std::transform(row.begin(), row.end(), weights.data<float>() + start, result.data<float>() + start,
                   std::multiplies());
  }
  return result;
}

// Conv(x, w, b) * scale + shift  ->  Conv(x, w * scale, b * scale + shift)
bool fold_into_weights(Node& node, Rewriter& rewriter) {
  const auto [x, scale, shift, is_inverse] = adjustment_at(node);
  const std::optional<LinearOp> layer = x ? LinearOp::ending_in(x) : std::nullopt;
  if (!layer || (scale && (!is_channel_constant(scale, x) || !layer->can_scale())) ||
      (shift && !is_channel_constant(shift, x)))
    return false;
  if (layer->is_matmul() && !scale && !layer->bias) return false;
  // Nine ones over 9 are 1, and nine ninths are not.
  if (scale && ops::has_whole_weights(*layer->node->input(1)->constant())) return false;
  if (scale && is_inverse &&
      !std::ranges::all_of(scale->constant()->values<float>(), [](float n) { return std::isnormal(n); }))
    return false;

  Expr weights(rewriter, layer->node->input(1));
  const auto as_vector = [&](Value* value) { return reshape(weights.with(value), {-1}); };
  std::optional<Expr> bias = layer->bias ? std::optional(as_vector(layer->bias)) : std::nullopt;
  if (scale) {
    const Expr factor = is_inverse ? 1 / as_vector(scale) : as_vector(scale);
    if (!factor.constant() || !may_fold(weights.constant()->size())) return false;
    weights = weights.with(scaled_along(*weights.constant(), layer->channel_axis, *factor.constant()));
    if (bias) bias = *bias * factor;
  }
  if (shift) {
    const Expr added = is_inverse ? unary(Unary::Kind::Neg, as_vector(shift)) : as_vector(shift);
    bias = bias ? *bias + added : added;
  }
  rewriter.set_provenance(layer->node->provenance());
  return replace(node, layer->emit_with(weights, bias));
}

// f(Reshape(layer))  ->  Reshape(f(layer)), for an activation or a per-channel f. Conv1D and Dense on sequences have
// their bias and activation behind such a view.
bool move_before_view(Node& node, Rewriter& rewriter) {
  if (!is_elementwise(node) || node.as<ops::Cast>() || !node.input(0)->has_one_reader()) return false;
  const Node& view = node.input(0)->producer();
  if (!view.op().is_view() || !LinearOp::ending_in(view.input(0))) return false;
  Values inputs = node.inputs();
  inputs[0] = view.input(0);
  if (!node.input(0)->type.has_rank() || node.input(0)->type.rank() == 0 ||
      inputs[0]->type.dim(-1) != node.input(0)->type.dim(-1))
    return false;
  if (!std::all_of(inputs.begin() + 1, inputs.end(),
                   [&](const Value* value) { return is_channel_constant(value, node.input(0)); }))
    return false;
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i]->type.rank() > 1) inputs[i] = reshape({rewriter, inputs[i]}, {-1}).value();
  }
  Values viewed = view.inputs();
  viewed[0] = rewriter.emit(node.op(), inputs);
  return Rewriter::replace(node, rewriter.emit(view.op(), viewed));
}

}  // namespace

std::vector<Pattern> weight_patterns() {
  return {{"fold_into_weights", fold_into_weights}, {"move_before_view", move_before_view}};
}

}  // namespace thaw::passes
