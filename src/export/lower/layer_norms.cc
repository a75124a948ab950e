#include "export/lower/layers.h"
#include "ops/normalize.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

/// Pictures are left out, since the transposes around their convolutions could not pass a LayerNorm.
const ops::Standardize* along_last_axis(const Value* value) {
  const auto* op = value->made_by<ops::Standardize>();
  const Type& type = value->type;
  if (!op || type.dtype != DType::Float32 || !(type.has_rank(2) || type.has_rank(3))) return nullptr;
  const bool is_last = distinct_axes(op->axes, type.rank()) == Ints{type.rank() - 1};
  return is_last && type.dim(-1).is_number() && type.dim(-1).number() > 1 ? op : nullptr;
}

bool is_per_feature(const Value* operand, const Value* x) {
  const Tensor* constant = operand->constant();
  return constant && passes::keeps_shape(x, operand) &&
         (constant->size() == 1 || constant->size() == constant->shape().back());
}

bool replace_by_layer_norm(Node& node, const Value* standardized, Expr scale, Expr shift) {
  const Expr x = scale.with(standardized->producer().input(0));
  const Expr size = x.ints({x.type().dim(-1).number()});
  const LayerNorm op{standardized->made_by<ops::Standardize>()->epsilon};
  return passes::replace(node, emit(op, {x, broadcast_to(flat(scale), size), broadcast_to(flat(shift), size)}));
}

// Affine(Standardize(x), scale, shift)  ->  LayerNorm(x, scale, shift)
bool find_scaled_norm(Node& node, Rewriter& rewriter) {
  if (!node.is<ops::Affine>() || !along_last_axis(node.input(0)) || !node.input(0)->has_one_reader()) return false;
  return is_per_feature(node.input(1), node.input(0)) && is_per_feature(node.input(2), node.input(0)) &&
         replace_by_layer_norm(node, node.input(0), {rewriter, node.input(1)}, {rewriter, node.input(2)});
}

bool find_plain_norm(Node& node, Rewriter& rewriter) {
  if (node.output_count() != 1 || !along_last_axis(node.output())) return false;
  const Expr x(rewriter, node.input(0));
  return replace_by_layer_norm(node, node.output(), x.scalar(1), x.scalar(0));
}

}  // namespace

void find_layer_norms(Graph& graph) {
  rewrite(graph, std::vector<Pattern>{{"find_scaled_norm", find_scaled_norm}});
  rewrite(graph, std::vector<Pattern>{{"find_plain_norm", find_plain_norm}});
}

}  // namespace thaw::exporting
