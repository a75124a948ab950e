#include "backends/fusion/patterns.h"
#include "ops/expr.h"
#include "ops/normalize.h"

namespace thaw::fusion {

// Softmax, Standardize or L2Normalize that has no kernel of its own  ->  the reductions and arithmetic that define it.
bool decompose_normalization(Node& node, Rewriter& rewriter) {
  using enum ops::Unary::Kind;
  using enum ops::Reduce::Kind;
  if (node.inputs().size() != 1 || node.input(0)->dtype() != DType::Float32 || !node.input(0)->type.has_rank())
    return false;
  const ops::Expr x(rewriter, node.input(0));
  std::optional<ops::Expr> result;
  if (const auto* softmax = node.as<ops::Softmax>();
      softmax != nullptr && (softmax->log || !is_last_axis({softmax->axis}, x.type()))) {
    const ops::Expr shifted = x - reduce(Max, x, {softmax->axis}, true);
    const ops::Expr powers = unary(Exp, shifted);
    const ops::Expr total = reduce(Sum, powers, {softmax->axis}, true);
    result = softmax->log ? shifted - unary(Log, total) : powers / total;
  } else if (const auto* standard = node.as<ops::Standardize>(); standard && !is_last_axis(standard->axes, x.type())) {
    const ops::Expr centred = x - reduce(Mean, x, standard->axes, true);
    result = centred * unary(Rsqrt, reduce(Mean, unary(Square, centred), standard->axes, true) + standard->epsilon);
  } else if (const auto* l2 = node.as<ops::L2Normalize>()) {
    const ops::Expr squares = reduce(Sum, unary(Square, x), l2->axes, true);
    result = x * unary(Rsqrt, binary(ops::Binary::Kind::Maximum, squares, l2->epsilon));
  }
  return result && Rewriter::replace(node, result->value());
}

// Affine(Standardize(x), scale, shift), all along the last axis  ->  LayerNorm(x, scale, shift)
bool fuse_layer_norm(Node& affine, Rewriter& rewriter) {
  if (!affine.as<ops::Affine>()) return false;
  const Value* normal = affine.input(0);
  const auto* standardize = normal->made_by<ops::Standardize>();
  if (!standardize || normal->dtype() != DType::Float32 || !normal->has_one_reader() ||
      !is_channel_vector(affine.input(1), normal) || !is_channel_vector(affine.input(2), normal) ||
      !is_last_axis(standardize->axes, normal->type)) {
    return false;
  }
  const LayerNorm fused{static_cast<float>(standardize->epsilon)};
  return Rewriter::replace(affine,
                           rewriter.emit(fused, {normal->producer().input(0), affine.input(1), affine.input(2)}));
}

}  // namespace thaw::fusion
