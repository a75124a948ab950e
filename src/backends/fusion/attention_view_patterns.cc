// An Attention takes in the transposes, repeats and scales around it.
#include <algorithm>
#include <cmath>

#include "backends/fusion/attention_chain.h"
#include "backends/fusion/patterns.h"
#include "ops/expr.h"
#include "ops/movement.h"

namespace thaw::fusion {
namespace {

bool replace_input(Node& node, const Attention& op, size_t index, Value* value, Rewriter& rewriter) {
  Values inputs = node.inputs();
  inputs[index] = value;
  return Rewriter::replace(node, rewriter.emit(op, inputs));
}

/// Copies of a tensor along an axis of size 1.
struct Copies {
  Value* source;
  int64_t axis;
  int64_t count;
};

std::optional<Copies> copies_in(const Value* value) {
  if (!value->producer().is<ops::Tile, ops::Broadcast>() || !value->type.has_rank()) return std::nullopt;
  Value* source = value->producer().input(0);
  if (!source->type.has_rank(value->type.rank())) return std::nullopt;
  Dims dims = *value->type.dims;
  const auto [copied, single] = std::ranges::mismatch(dims, *source->type.dims);
  if (copied == dims.end() || *single != 1 || !copied->is_number() || copied->number() < 2) return std::nullopt;
  const Copies copies{source, copied - dims.begin(), copied->number()};
  *copied = 1;
  return dims == source->type.dims ? std::optional(copies) : std::nullopt;
}

/// Whether `merged` is `parts` with this axis and the one before it made into one.
bool merges_axes(const Type& merged, const Type& parts, int64_t axis) {
  Dims dims = *parts.dims;
  if (axis == 0) return false;
  dims[axis - 1] = dims[axis - 1] * dims[axis];
  dims.erase(dims.begin() + axis);
  return dims == merged.dims;
}

}  // namespace

// Attention(Transpose(x), ...)  ->  Attention(x, ...) with another order, where the last axis stays last.
bool fuse_input_transpose(Node& node, Rewriter& rewriter) {
  for (size_t index = 0; node.is<Attention>() && index < Attention::kFirstOperand; ++index) {
    Attention op = *node.as<Attention>();
    Ints& order = op.views[index].order;
    // Two transposes may each move the last axis.
    for (Value* x = node.input(index); const std::optional<Ints> inner = transposed_order(x);) {
      for (int64_t& axis : order) axis = (*inner)[axis];
      x = x->producer().input(0);
      if (order.back() == std::ssize(order) - 1) return replace_input(node, op, index, x, rewriter);
    }
  }
  return false;
}

// Attention(q, Reshape(Tile(k)), ...)  ->  Attention(q, Squeeze(k), ...) with repeats: grouped heads.
// Attention(q, Tile(k), ...)           ->  Attention(q, k, ...) with repeats: one head for all.
bool fuse_repeated_heads(Node& node, Rewriter& rewriter) {
  for (size_t index = 0; node.is<Attention>() && index < Attention::kFirstOperand; ++index) {
    const Value* x = node.input(index);
    const bool is_merged = x->producer().op().is_view();
    const Value* tiled = is_merged ? x->producer().input(0) : x;
    const std::optional<Copies> copies = copies_in(tiled);
    if (!copies || (is_merged && !merges_axes(x->type, tiled->type, copies->axis))) continue;
    Attention op = *node.as<Attention>();
    Attention::View& view = op.views[index];
    const int64_t axis = std::ranges::find(view.order, copies->axis - (is_merged ? 1 : 0)) - view.order.begin();
    if (axis >= std::ssize(view.order) - 2) continue;
    view.repeats[axis] *= copies->count;
    const ops::Expr source(rewriter, copies->source);
    return replace_input(node, op, index, (is_merged ? squeeze(source, {copies->axis}) : source).value(), rewriter);
  }
  return false;
}

// Attention(q * number, k, ...), Attention(q, k / number, ...)  ->  Attention(q, k, ...) with a first step that scales.
bool fuse_input_scale(Node& node, Rewriter& rewriter) {
  using enum ops::Binary::Kind;
  const auto* before = node.as<Attention>();
  if (!before || before->score_steps.size() + before->weight_steps.size() == Attention::kMostSteps) return false;
  for (const size_t index : {0, 1}) {
    const Node& scaled = node.input(index)->producer();
    const auto* binary = scaled.as<ops::Binary>();
    if (!binary || (binary->kind != Mul && binary->kind != Div) || !scaled.output()->has_one_reader()) continue;
    const size_t side = binary->kind == Mul && scaled.input(0)->constant() ? 1 : 0;
    const float number = uniform_number(scaled.input(1 - side)).value_or(0);
    // Any other could be what keeps the products within the range of float32.
    constexpr float kFarthest = 1024;
    const bool is_moderate = std::abs(number) >= 1 / kFarthest && std::abs(number) <= kFarthest;
    if (!is_moderate || !same_shape(scaled.input(side)->type, scaled.output()->type)) continue;
    Attention op = *before;
    op.score_steps.insert(op.score_steps.begin(), {.kind = Attention::Step::Kind::Multiply,
                                                   .number = binary->kind == Mul ? number : 1 / number});
    return replace_input(node, op, index, scaled.input(side), rewriter);
  }
  return false;
}

// Transpose(Attention(...))  ->  Attention(...) with another order, also behind views that undo each other.
bool fuse_result_transpose(Node& transpose, Rewriter& rewriter) {
  std::optional<Ints> order = transpose.is<ops::Transpose>() ? transposed_order(transpose.output()) : std::nullopt;
  if (!order || order->empty() || order->back() != std::ssize(*order) - 1) return false;
  const Value* result = transpose.input(0);
  while (result->has_one_reader() && regroups_batch(result)) result = result->producer().input(0);
  const auto* before = result->made_by<Attention>();
  if (!before || !result->has_one_reader() || !same_shape(result->type, transpose.input(0)->type)) return false;
  Attention op = *before;
  for (size_t axis = 0; axis < order->size(); ++axis) op.result_order[axis] = before->result_order[(*order)[axis]];
  rewriter.set_provenance(result->producer().provenance());
  return Rewriter::replace(transpose, rewriter.emit(op, result->producer().inputs()));
}

}  // namespace thaw::fusion
