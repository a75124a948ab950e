// Each window op is wrapped in transposes to the target's order. The transposes then sink through the ops between
// them and cancel, so that they are left at the edges of a network.

#include "export/lower/rules.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::exporting {
namespace {

/// [out, in, spatial...] for a Conv and [in, out, spatial...] for its transpose, or else TFLite's orders.
Ints weight_order(const Node& node, const Geometry& geometry, bool channels_first) {
  const int64_t rank = geometry.window.rank();
  if (channels_first) return ops::joined({rank + 1, rank}, iota(rank));
  if (rank != 2) return iota(rank + 2);
  const bool is_depthwise = geometry.groups > 1 && node.input(1)->type.dim(2) == 1;
  return node.as<ops::ConvTranspose>() || is_depthwise ? Ints{2, 0, 1, 3} : Ints{3, 0, 1, 2};
}

bool rearrange(Node& node, Rewriter& rewriter, bool channels_first) {
  if (node.as<Rearranged>()) return false;
  const bool has_weights = node.is<ops::Conv, ops::ConvTranspose>();
  if (!has_weights && !node.is<ops::Pool, ops::Resize, ops::Lrn, ops::DepthToSpace, ops::SpaceToDepth>()) return false;
  const int64_t rank = node.input(0)->type.rank();
  Rearranged op{node.op(),
                channels_first ? ops::to_channels_first(rank) : iota(rank),
                {},
                geometry_of(node).value_or(Geometry{})};
  Exprs in = inputs_of(node, rewriter);
  if (channels_first) in[0] = transpose(in[0], op.data_order);
  if (has_weights) {
    op.weight_order = weight_order(node, op.geometry, channels_first);
    in[1] = transpose(in[1], op.weight_order);
  }
  const Expr result = emit(op, in);
  return passes::replace(node, channels_first ? transpose(result, ops::to_channels_last(rank)) : result);
}

// MatMul(x, weights[1, k, n])  ->  MatMul(x, weights[k, n]), which runtimes take for a dense layer.
bool squeeze_dense_weights(Node& node, Rewriter& rewriter) {
  const Tensor* weights = node.is<ops::MatMul>() ? node.input(1)->constant() : nullptr;
  if (!weights || weights->rank() <= 2 || weights->rank() > node.input(0)->type.rank()) return false;
  const Shape matrix = ops::part(weights->shape(), weights->rank() - 2);
  return element_count(matrix) == weights->size() &&
         Rewriter::replace(node,
                           rewriter.emit(node.op(), {node.input(0), rewriter.constant(weights->reshaped(matrix))}));
}

// MatMul(x, weights)  ->  MatMul(x, transposed weights), which is TFLite's fully connected layer.
bool transpose_dense_weights(Node& node, Rewriter& rewriter) {
  const auto* op = node.as<ops::MatMul>();
  if (!op || op->transpose_a || op->transpose_b || !node.input(1)->constant() || !node.input(1)->type.has_rank(2))
    return false;
  const Exprs in = inputs_of(node, rewriter);
  return passes::replace(node, emit(ops::MatMul{false, true}, {in[0], transpose(in[1], {1, 0})}));
}

// A Transpose that moves only axes of size 1 is a Reshape.
bool reshape_for_transpose(Node& node, Rewriter& rewriter) {
  const auto order = node.as<ops::Transpose>() ? passes::constant_ints(node.input(1)) : std::nullopt;
  if (!order) return false;
  Ints long_axes;
  for (const int64_t axis : *order) {
    if (node.input(0)->type.dim(axis) != 1) long_axes.push_back(normalize_axis(axis, std::ssize(*order)));
  }
  const Shape shape = *node.output()->type.partial_shape();
  return std::ranges::is_sorted(long_axes) && std::ranges::count(shape, -1) <= 1 && std::ranges::count(shape, 0) == 0 &&
         passes::replace(node, reshape(Expr(rewriter, node.input(0)), shape));
}

bool make_slice_plain(Node& node, Rewriter& rewriter) {
  const auto* op = node.as<ops::StridedSlice>();
  return op && passes::replace(node, slice_per_axis(*op, inputs_of(node, rewriter), true));
}

}  // namespace

void arrange(Graph& graph, const Target& target) {
  const auto to_target = [&](Node& node, Rewriter& rewriter) {
    return rearrange(node, rewriter, target.channels_first);
  };
  rewrite(graph, std::vector<Pattern>{{"rearrange", to_target}, {"squeeze_dense_weights", squeeze_dense_weights}});
  rewrite(graph, target.channels_first ? passes::sinking_patterns(ops::to_channels_last)
                                       : std::vector<Pattern>{{"transpose_dense_weights", transpose_dense_weights}});
  rewrite(graph, std::vector<Pattern>{{"reshape_for_transpose", reshape_for_transpose},
                                      {"make_slice_plain", make_slice_plain}});
}

}  // namespace thaw::exporting
