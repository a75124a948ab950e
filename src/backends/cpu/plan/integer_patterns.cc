#include <algorithm>

#include "backends/cpu/plan/integer_ops.h"
#include "backends/cpu/plan/patterns.h"
#include "ops/movement.h"

namespace thaw::cpu {

// Quantize(f(Dequantize(levels), y...))  ->  f(levels, Quantize(y)...), where f only moves or picks. Levels of another
// quantization go through floats.
bool move_levels(Node& node, Rewriter& rewriter) {
  if (!node.is<ops::QuantizeLinear>() || !node.input(0)->has_one_reader()) return false;
  const Node& move = node.input(0)->producer();
  const auto is_dequantized = [](const Value* input) { return input->made_by<ops::DequantizeLinear>() != nullptr; };
  if (!ops::commutes_with_quantization(move.op()) || std::ranges::none_of(move.inputs(), is_dequantized)) return false;
  rewriter.set_provenance(move.provenance());
  Values inputs = move.inputs();
  const auto* pad = move.as<ops::Pad>();
  if (pad && pad->mode == ops::Pad::Mode::Constant && inputs.size() == 2)
    inputs.push_back(rewriter.scalar(0, DType::Float32));
  for (Value*& input : inputs) {
    if (input->dtype() != DType::Float32) continue;
    const bool agrees =
        input->producer().op() == Op(ops::DequantizeLinear{node.as<ops::QuantizeLinear>()->quantization});
    input = agrees ? input->producer().input(0) : rewriter.emit(node.op(), {input});
  }
  return Rewriter::replace(node, rewriter.emit(move.op(), inputs));
}

// FusedProduct<IntegerProduct>(x, w, b, Dequantize(levels))  ->  IntegerLayer(x, w, b, levels), or with any residual.
bool make_integer_layer(Node& node, Rewriter& rewriter) {
  const auto* fused = node.as<fusion::FusedProduct>();
  if (!fused || !fused->product.is<ops::IntegerProduct>()) return false;
  IntegerLayer layer{*fused};
  Values inputs = node.inputs();
  if (const auto* dequantize = fused->has_residual ? inputs.back()->made_by<ops::DequantizeLinear>() : nullptr) {
    layer.residual = dequantize->quantization;
    inputs.back() = inputs.back()->producer().input(0);
  }
  return Rewriter::replace(node, rewriter.emit(layer, inputs));
}

// Quantize(IntegerLayer)  ->  IntegerLayer that writes levels.
bool fuse_quantization(Node& node, Rewriter& rewriter) {
  const auto* quantize = node.as<ops::QuantizeLinear>();
  const auto* before = quantize && node.input(0)->has_one_reader() ? node.input(0)->made_by<IntegerLayer>() : nullptr;
  if (!before) return false;
  const Node& producer = node.input(0)->producer();
  rewriter.set_provenance(producer.provenance());
  return Rewriter::replace(
      node, rewriter.emit(IntegerLayer{before->fused, before->residual, quantize->quantization}, producer.inputs()));
}

// Pointwise(Dequantize(levels), ...)  ->  LevelPointwise(levels, ...), unless the levels are broadcast.
// Quantize(Pointwise(...))            ->  LevelPointwise(...), unless the floats are read elsewhere too.
// Quantize(Dequantize(levels))        ->  LevelPointwise(levels)
bool absorb_levels(Node& node, Rewriter& rewriter) {
  if (const auto* pointwise = node.as<fusion::Pointwise>()) {
    LevelPointwise fused{*pointwise};
    Values inputs = node.inputs();
    for (Value*& input : inputs) {
      const bool is_whole = inputs.size() == 1 || same_shape(input->type, node.output()->type);
      const auto* dequantize = is_whole ? input->made_by<ops::DequantizeLinear>() : nullptr;
      fused.inputs.push_back(dequantize ? std::optional(dequantize->quantization) : std::nullopt);
      if (dequantize) input = input->producer().input(0);
    }
    return inputs != node.inputs() && Rewriter::replace(node, rewriter.emit(fused, inputs));
  }
  const auto* quantize = node.as<ops::QuantizeLinear>();
  if (!quantize) return false;
  const Node& before = node.input(0)->producer();
  LevelPointwise fused;
  if (const auto* dequantize = before.as<ops::DequantizeLinear>()) {
    fused.pointwise.formula.add(fusion::Function::Multiply, fusion::Formula::Argument::input(0), 1);
    fused.inputs = {dequantize->quantization};
  } else if (!node.input(0)->has_one_reader() || !before.is<fusion::Pointwise, LevelPointwise>()) {
    return false;
  } else if (before.is<LevelPointwise>()) {
    fused = *before.as<LevelPointwise>();
  } else {
    fused.pointwise = *before.as<fusion::Pointwise>();
    fused.inputs.resize(before.inputs().size());
  }
  fused.result = quantize->quantization;
  return Rewriter::replace(node, rewriter.emit(fused, before.inputs()));
}

}  // namespace thaw::cpu
