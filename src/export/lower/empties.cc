// Tensors that are known to have no elements. Runtimes reject or die on many ops that get one, so none is written.

#include "export/lower/rules.h"
#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/segment.h"
#include "ops/shape.h"
#include "ops/suppression.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

bool is_empty(const Type& type) { return !type.list && type.dims && std::ranges::count(*type.dims, Dim(0)) > 0; }

/// A size, read from the shape of one of these values if it is not a number.
std::optional<Expr> size_from(const Dim& size, const Values& sources, Rewriter& rewriter) {
  if (size.is_number()) return Expr(rewriter, rewriter.integer(size.number()));
  for (Value* source : sources) {
    const Dims dims = source->type.dims.value_or(Dims{});
    const auto found = std::ranges::find(dims, size);
    if (found != dims.end()) return dim_of(Expr(rewriter, source), found - dims.begin());
  }
  return std::nullopt;
}

/// A size of the result of an op that broadcasts or joins its operands.
std::optional<Expr> size_from_operands(const Node& node, int64_t axis, Rewriter& rewriter) {
  if (!have_ranks(node.inputs())) return std::nullopt;
  const Exprs in = inputs_of(node, rewriter);
  if (node.is<ops::Binary, ops::Select>()) return item(broadcast_shape(in), axis);
  if (!node.is<ops::Concat>() || !in[0].constant() || fixed_axis(node.input(0), in[1].type().rank()) != axis)
    return std::nullopt;
  Expr sum = in[0].integer(0);
  for (const Expr& part : ops::part(in, 1)) sum = sum + dim_of(part, axis);
  return sum;
}

/// A tensor of the node's type that is all `filler`, if its shape can be had without the node.
std::optional<Expr> filled(const Node& node, const Type& type, Expr filler, Rewriter& rewriter) {
  if (!type.has_rank() || type.rank() == 0) return std::nullopt;
  const Values sources = ops::joined(rewriter.graph().inputs(), node.inputs());
  Exprs sizes;
  for (const Dim& dim : *type.dims) {
    std::optional<Expr> size = size_from(dim, sources, rewriter);
    if (!size) size = size_from_operands(node, std::ssize(sizes), rewriter);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return broadcast_to(filler, stack(sizes));
}

Expr zero_of(DType dtype, Rewriter& rewriter) { return {rewriter, rewriter.constant(Tensor(dtype, {}))}; }

// An empty tensor of fixed shape is a constant, so its readers fold.
bool make_empty_constant(Node& node, Rewriter& rewriter) {
  bool changed = false;
  for (Value* value : ops::joined(node.inputs(), node.outputs())) {
    if (!is_empty(value->type) || !value->type.shape() || value->constant() || value->uses().empty()) continue;
    // The constant must come before every reader.
    Rewriter at_start(rewriter.graph(), rewriter.graph().nodes().begin());
    value->replace_with(at_start.constant(Tensor(value->dtype(), *value->type.shape())));
    changed = true;
  }
  return changed;
}

// One that has open sizes too is made from its shape.
bool make_empty_from_shape(Node& node, Rewriter& rewriter) {
  if (node.output_count() != 1 || !is_empty(node.output()->type) || node.has_effect()) return false;
  // A narrow dtype is widened first, and a Broadcast is what this makes.
  if (element_size(node.output()->dtype()) <= 2 || (node.is<ops::Broadcast>() && node.input(0)->type.has_rank(0)))
    return false;
  const auto result = filled(node, node.output()->type, zero_of(node.output()->dtype(), rewriter), rewriter);
  return result && Rewriter::replace(node, result->value());
}

bool drop_empty_parts(Node& node, Rewriter& rewriter) {
  if (!node.is<ops::Concat>() || !node.input(0)->constant()) return false;
  const int64_t axis = to_int(*node.input(0)->constant());
  Values parts = ops::part(node.inputs(), 1);
  // TensorFlow also passes over an empty vector beside parts of another rank.
  std::erase_if(parts, [&](const Value* part) { return part->type.shape() == Shape{0} || part->type.dim(axis) == 0; });
  if (parts.empty() || parts.size() + 1 == node.inputs().size()) return false;
  return Rewriter::replace(
      node, parts.size() == 1 ? parts[0] : rewriter.emit(node.op(), ops::joined({node.input(0)}, parts)));
}

/// What every element of the result is, where the first input has none.
std::optional<Expr> result_of_nothing(const Node& node, Rewriter& rewriter) {
  if (!node.is<ops::Reduce, ops::Pad, ops::Conv, ops::ConvTranspose, ops::MatMul, ops::SearchSorted, ops::Bincount>())
    return std::nullopt;
  const Expr zero = zero_of(node.output()->dtype(), rewriter);
  if (node.is<ops::Reduce>()) return reduce(node.as<ops::Reduce>()->kind, zero.with(Tensor(zero.dtype(), {0})), {0});
  if (node.is<ops::MatMul, ops::SearchSorted, ops::Bincount>()) return zero;
  // A Pad's filler and a Conv's bias are both the third input.
  const size_t added = node.is<ops::ConvTranspose>() ? node.as<ops::ConvTranspose>()->bias_input() : 2;
  return added < node.inputs().size() ? zero.with(node.input(added)) : zero;
}

bool skip_empty_input(Node& node, Rewriter& rewriter) {
  if (node.is<ops::ScatterNd>()) return is_empty(node.input(2)->type) && Rewriter::replace(node, node.input(0));
  if (node.is<ops::NonMaxSuppression>() && (is_empty(node.input(0)->type) || passes::is_all(node.input(2), 0))) {
    return Rewriter::replace(
        node, {rewriter.constant(Tensor(DType::Int32, {0})), rewriter.constant(Tensor(DType::Float32, {0}))});
  }
  if (node.inputs().empty() || node.output_count() == 0) return false;
  if (!is_empty(node.input(0)->type) && !(node.is<ops::MatMul>() && is_empty(node.input(1)->type))) return false;
  if (node.is<ops::NonZero>())
    return Rewriter::replace(node, rewriter.constant(Tensor(DType::Int64, {0, node.input(0)->type.rank()})));
  const std::optional<Expr> filler = result_of_nothing(node, rewriter);
  const auto result = filler ? filled(node, node.output()->type, *filler, rewriter) : std::nullopt;
  return result && Rewriter::replace(node, result->value());
}

}  // namespace

std::vector<Pattern> empty_patterns() {
  return {{"make_empty_constant", make_empty_constant},
          {"make_empty_from_shape", make_empty_from_shape},
          {"drop_empty_parts", drop_empty_parts},
          {"skip_empty_input", skip_empty_input}};
}

}  // namespace thaw::exporting
