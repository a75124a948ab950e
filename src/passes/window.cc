// Padding, dilation and output sizes move into the window of a convolution or a pool.
#include <algorithm>

#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

/// The window with the padding of a Pad added to its own. Absent unless `padded` is x with zeros around its spatial
/// axes.
std::optional<ops::Window> with_padding(ops::Window window, const Value* padded, const Dims& kernel) {
  if (!input_of<ops::Pad>(padded) || padded->made_by<ops::Pad>()->mode != ops::Pad::Mode::Constant) return std::nullopt;
  const Node& pad = padded->producer();
  const std::optional<Ints> amounts = constant_ints(pad.input(1));
  if (!amounts || (pad.inputs().size() > 2 && !is_all(pad.input(2), 0))) return std::nullopt;
  if (ops::joined(ops::part(*amounts, 0, 2), ops::part(*amounts, 2 * window.rank() + 2)) != Ints(4))
    return std::nullopt;
  const ops::Window original = window;
  window.same = false;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const ops::Window::Extent extent = original.resolve(axis, padded->type.dim(axis + 1), kernel[axis]);
    if (!extent.before.is_number() || !extent.after.is_number()) return std::nullopt;
    window.before[axis] = extent.before.number() + (*amounts)[2 * axis + 2];
    window.after[axis] = extent.after.number() + (*amounts)[2 * axis + 3];
  }
  return window;
}

// Conv(Pad(x))  ->  Conv<pad>(x)
bool fold_pad_into_conv(Node& node, Rewriter& rewriter) {
  const auto* conv = node.as<ops::Conv>();
  if (!conv || !node.input(1)->type.has_rank()) return false;
  const auto window = with_padding(conv->window, node.input(0), *node.input(1)->type.dims);
  if (!window) return false;
  Values inputs = node.inputs();
  inputs[0] = input_of<ops::Pad>(inputs[0]);
  return Rewriter::replace(node, rewriter.emit(ops::Conv{*window, conv->groups}, inputs));
}

// MaxPool(Pad(Relu(x)))  ->  MaxPool<pad>(Relu(x)): where nothing is negative, zeros win only over NaN.
bool fold_pad_into_max_pool(Node& node, Rewriter& rewriter) {
  const auto* pool = node.as<ops::Pool>();
  Value* x = pool && pool->kind == ops::Pool::Kind::Max ? input_of<ops::Pad>(node.input(0)) : nullptr;
  const auto* clamp = x ? x->made_by<ops::Clamp>() : nullptr;
  if (!clamp || std::min(clamp->low, clamp->high) < 0 || !pool->window.is_valid_padding()) return false;
  const auto window = with_padding(pool->window, node.input(0), to_dims(pool->kernel));
  if (!window) return false;
  for (int64_t axis = 0; axis < window->rank(); ++axis) {
    if (std::max(window->before[axis], window->after[axis]) >= pool->kernel[axis]) return false;
  }
  return Rewriter::replace(node, rewriter.emit(ops::Pool{pool->kind, pool->kernel, *window, true}, {x}));
}

/// Whether `wide` is a view of `narrow` with one more axis of size 1 after the batch, as a 1-D convolution has them.
bool adds_unit_height(const Value* narrow, const Value* wide) {
  return narrow->type.has_rank(3) && wide->type.has_rank(4) && wide->type.dim(1) == 1 &&
         wide->type.dim(2) == narrow->type.dim(1) && wide->type.dim(3) == narrow->type.dim(2);
}

// BatchToSpace(Conv(SpaceToBatch(x)))  ->  Conv<dilations>(x)
bool find_dilated_conv(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::BatchToSpace>() || !node.input(0)->has_one_reader()) return false;
  const bool is_1d = node.input(0)->producer().op().is_view();
  const Value* convolved = is_1d ? node.input(0)->producer().input(0) : node.input(0);
  const Value* blocks = input_of<ops::Conv>(convolved);
  if (!blocks || !convolved->has_one_reader()) return false;
  if (is_1d) {
    if (!blocks->producer().op().is_view() || !adds_unit_height(blocks->producer().input(0), blocks) ||
        !adds_unit_height(node.input(0), convolved))
      return false;
    blocks = blocks->producer().input(0);
  }
  ops::Conv conv = *convolved->made_by<ops::Conv>();
  if (!blocks->made_by<ops::SpaceToBatch>() || conv.window != ops::Window::plain(conv.window.rank())) return false;
  const Node& spread = blocks->producer();
  const std::optional<Ints> block = constant_ints(node.input(1));
  const int64_t first_axis = is_1d ? 1 : 0;
  if (!block || block != constant_ints(spread.input(1)) || first_axis + std::ssize(*block) != conv.window.rank())
    return false;

  // The part of the padding that only fills the last block is cropped again, whatever the size.
  const Dims paddings = spread.operands().elements(2, 2 * std::ssize(*block));
  const Dims crops = node.operands().elements(2, 2 * std::ssize(*block));
  for (size_t i = 0; i < paddings.size(); ++i) {
    const Dim kept = paddings[i] - crops[i];
    if (!kept.is_number() || kept.number() < 0) return false;
    (i % 2 == 0 ? conv.window.before : conv.window.after)[first_axis + i / 2] = kept.number();
    conv.window.dilations[first_axis + i / 2] = (*block)[i / 2];
  }
  const Expr x(rewriter, spread.input(0));
  Values inputs = convolved->producer().inputs();
  inputs[0] = (is_1d ? expand_dims(x, 1) : x).value();
  const Expr y = x.with(rewriter.emit(conv, inputs));
  return replace(node, is_1d ? squeeze(y, {1}) : y);
}

// ConvTranspose(x, w, Pack(n, h * stride + c, ...))  ->  ConvTranspose<growth = c>(x, w)
bool drop_deconv_shape(Node& node, Rewriter& rewriter) {
  const auto* deconv = node.as<ops::ConvTranspose>();
  if (!deconv || deconv->growth || !node.input(0)->type.has_rank()) return false;
  Dims growth;
  for (int64_t axis = 0; axis < deconv->window.rank(); ++axis) {
    growth.push_back(node.output()->type.dim(axis + 1) -
                     node.input(0)->type.dim(axis + 1) * deconv->window.strides[axis]);
  }
  if (!to_shape(growth)) return false;
  Values inputs = node.inputs();
  inputs.erase(inputs.begin() + 2);
  return Rewriter::replace(node,
                           rewriter.emit(ops::ConvTranspose{deconv->window, deconv->groups, to_shape(growth)}, inputs));
}

// FedMaxPool(x, constants)  ->  MaxPool(x)
bool fold_pool_window(Node& node, Rewriter& rewriter) {
  const auto* pool = node.as<ops::FedMaxPool>();
  if (!pool || !node.input(1)->constant() || !node.input(2)->constant()) return false;
  return Rewriter::replace(
      node, rewriter.emit(pool->with(*constant_ints(node.input(1)), *constant_ints(node.input(2))), {node.input(0)}));
}

}  // namespace

std::vector<Pattern> window_patterns() {
  return {{"fold_pad_into_conv", fold_pad_into_conv},
          {"fold_pad_into_max_pool", fold_pad_into_max_pool},
          {"find_dilated_conv", find_dilated_conv},
          {"drop_deconv_shape", drop_deconv_shape},
          {"fold_pool_window", fold_pool_window}};
}

}  // namespace thaw::passes
