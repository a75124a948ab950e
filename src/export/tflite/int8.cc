#include "export/tflite/int8.h"

#include <cmath>

#include "export/canonical_ops.h"

namespace thaw::exporting::tflite {
namespace {

/// Whether its operator copies or averages levels, and so needs them alike on both sides.
bool needs_like_levels(const Node& node) {
  const Op& op = node.is<Rearranged>() ? node.as<Rearranged>()->op : node.op();
  return ops::commutes_with_quantization(op) || op.is<ops::Pool, ops::Resize, ops::Split, PlainSlice>();
}

/// XNNPACK refuses a layer in which one step of a sum would span all the levels of the result.
bool can_rescale(const IntegerWeights& weights, const ops::Quantization& result) {
  return std::ranges::max(weights.sum_scales()) < 255 * result.scale;
}

bool has_int8_operator(const Node& node, const ops::Quantization& result) {
  if (const auto* window = node.as<Rearranged>(); window && window->op.is<ops::Conv>())
    return window->is_integer && window->geometry.kernel.size() == 2 &&
           can_rescale(weights_of_convolution(node), result);
  if (const auto* product = node.as<ops::IntegerProduct>())
    return product->input && can_rescale(IntegerWeights::of_dense(node, true), result);
  if (is_kind(node, U::Tanh)) return result == ops::Quantization{1.F / 128, 128};
  if (is_kind(node, U::Sigmoid) || (node.is<ops::Softmax>() && !node.as<ops::Softmax>()->log))
    return result == ops::Quantization{1.F / 256, 0};
  return needs_like_levels(node) || is_kind(node, B::Add, B::Sub, B::Mul, R::Mean, U::HardSwish) ||
         node.is<ops::Clamp, ops::PRelu>();
}

bool can_read_levels(const Node& node, const Value* input, const ops::Quantization& result) {
  if (input->dtype() != DType::Float32) return true;
  if (const Tensor* constant = input->constant()) {
    return needs_like_levels(node) ||
           (constant->size() > 0 &&
            std::ranges::all_of(constant->values<float>(), [](float x) { return std::isfinite(x); }));
  }
  const auto* dequantize = input->made_by<ops::DequantizeLinear>();
  return dequantize && (!needs_like_levels(node) || dequantize->quantization == result);
}

}  // namespace

std::vector<const Node*> quantizers_if_integer(const Node& node) {
  std::vector<const Node*> quantizers;
  for (const Value* output : node.outputs()) {
    const auto* quantize = output->has_one_reader() ? output->uses()[0].node->as<ops::QuantizeLinear>() : nullptr;
    if (!quantize || !has_int8_operator(node, quantize->quantization) ||
        !std::ranges::all_of(node.inputs(),
                             [&](const Value* x) { return can_read_levels(node, x, quantize->quantization); }))
      return {};
    quantizers.push_back(output->uses()[0].node);
  }
  return quantizers;
}

IntegerWeights weights_of_convolution(const Node& conv) {
  const bool is_depthwise = conv.as<Rearranged>()->weight_order[0] == 2;
  return IntegerWeights::of_convolution(conv, is_depthwise ? 3 : 0);
}

Scales scales_of(const ops::Quantization& quantization) {
  return {{quantization.scale}, quantization.zero_point - 128};
}

std::pair<Tensor, ops::Quantization> quantize_operand(const Node& node, const Tensor& values,
                                                      const ops::QuantizeLinear& result) {
  ops::Quantization quantization = result.quantization;
  if (!needs_like_levels(node)) {
    const auto [low, high] = std::ranges::minmax(values.values<float>());
    quantization = low == 0 && high == 0 ? quantization : ops::Quantization::of_range(low, high);
  }
  Tensor levels = uninitialized(DType::Int8, values.shape());
  std::ranges::transform(values.values<float>(), levels.data<std::int8_t>(),
                         [&](float value) { return static_cast<std::int8_t>(quantization.level_of(value) - 128); });
  return {levels, quantization};
}

Indices integer_layer_inputs(GraphWriter& w, const IntegerWeights& weights) {
  return {w.in(0), w.quantized_constant(weights.levels, {weights.scales, 0, weights.axis}),
          w.quantized_constant(weights.integer_bias(), {weights.sum_scales()})};
}

void quantize(const ops::QuantizeLinear& /*op*/, GraphWriter& w) {
  const Value* x = w.node().input(0);
  w.write(Builtin::Quantize, {w.index_of(x->made_by<ops::DequantizeLinear>() ? x->producer().input(0) : x)});
}

// With a float32 input, the operator quantizes each row over its own range.
void integer_dense(const ops::IntegerProduct& op, GraphWriter& w) {
  const IntegerWeights weights = IntegerWeights::of_dense(w.node(), true);
  if (w.is_integer()) {
    return w.write(Builtin::FullyConnected, integer_layer_inputs(w, weights),
                   schema::FullyConnectedOptionsT{.keep_rank = true});
  }
  const int32_t x = op.input ? w.add(Builtin::Dequantize, {w.in(0)}, w.type(0).with_dtype(DType::Float32)) : w.in(0);
  w.write(Builtin::FullyConnected,
          {x, w.quantized_constant(weights.levels, {weights.scales}), w.constant(weights.bias)},
          schema::FullyConnectedOptionsT{.keep_rank = true, .asymmetric_inputs = true});
}

std::vector<std::string> floats_left_in(const Subgraph& subgraph) {
  std::vector<std::string_view> names;
  for (const Operator& op : subgraph.operators) {
    const auto is_float32 = [&](int32_t index) { return subgraph.tensors[index].dtype == DType::Float32; };
    if (op.code != Builtin::Dequantize && std::ranges::any_of(op.outputs, is_float32))
      names.push_back(subgraph.tensors[op.outputs[0]].name);
  }
  if (names.empty()) return {};
  return {
      text("the file is not integer only: {} of its operators stay in float32, first '{}'", names.size(), names[0])};
}

}  // namespace thaw::exporting::tflite
