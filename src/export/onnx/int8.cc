// Eight bits as pairs of QuantizeLinear and DequantizeLinear, which runtimes fuse into integer layers.

#include "export/onnx/int8.h"

#include "export/integer_weights.h"

namespace thaw::exporting::onnx {
namespace {

Strings with_quantization(GraphWriter& w, const ops::Quantization& quantization) {
  return {w.in(0), w.constant(scalar_tensor(quantization.scale)),
          w.constant(scalar_tensor(static_cast<std::uint8_t>(quantization.zero_point)))};
}

std::string dequantized(GraphWriter& w, const Tensor& levels, const std::vector<float>& scales, int64_t axis,
                        int zero_point = 0) {
  const Tensor zero_points = converted(vector_tensor(std::vector<int32_t>(scales.size(), zero_point)), levels.dtype());
  return w.add("DequantizeLinear", {w.constant(levels), w.constant(vector_tensor(scales)), w.constant(zero_points)},
               {{"axis", axis}});
}

}  // namespace

void quantize(const ops::QuantizeLinear& op, GraphWriter& w) {
  w.write("QuantizeLinear", with_quantization(w, op.quantization));
}

void dequantize(const ops::DequantizeLinear& op, GraphWriter& w) {
  w.write("DequantizeLinear", with_quantization(w, op.quantization));
}

void integer_dense(const ops::IntegerProduct& op, GraphWriter& w) {
  const IntegerWeights weights = IntegerWeights::of_dense(w.node(), false);
  const Strings inputs{w.add("DequantizeLinear", with_quantization(w, op.input.value())),
                       dequantized(w, weights.levels, weights.scales, weights.axis)};
  if (w.node().inputs().size() == 2) return w.write("MatMul", inputs);
  if (!w.type(0).has_rank(2)) return w.write("Add", {w.add("MatMul", inputs), w.in(2)});
  // ONNX Runtime would make a Gemm of those two, which runs on integers only if its bias is one.
  w.write("Gemm", {inputs[0], inputs[1], dequantized(w, weights.integer_bias(), weights.sum_scales(), 0)});
}

Strings integer_convolution_inputs(GraphWriter& w) {
  const IntegerWeights weights = IntegerWeights::of_convolution(w.node(), 0);
  Tensor levels = weights.levels;
  // Without VNNI, ONNX Runtime's products of uint8 and int8 saturate where two large levels meet two large weights. In
  // a network's first layer they often do. Its products of two uint8 are slower, and exact.
  const bool is_first = levels.shape()[1] <= 4 && w.node().as<Rearranged>()->geometry.groups == 1;
  if (is_first) {
    levels = converted(levels, DType::UInt8);
    for (std::uint8_t& level : levels.values<std::uint8_t>()) level ^= 0x80;
  }
  return {w.in(0), dequantized(w, levels, weights.scales, 0, is_first ? 128 : 0),
          dequantized(w, weights.integer_bias(), weights.sum_scales(), 0)};
}

// ONNX Runtime aborts where a region reads levels that were only moved or pooled. A Max that changes nothing ends that.
Strings region_inputs(GraphWriter& w) {
  Strings inputs = w.all();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Node* source = &w.node().input(i)->producer();
    while (own_op(*source).moves(0) || own_op(*source).is<ops::Pool>()) source = &source->input(0)->producer();
    if (source->is<ops::DequantizeLinear>())
      inputs[i] = w.add("Max", {inputs[i], w.constant(scalar_tensor(-std::numeric_limits<float>::infinity()))});
  }
  return inputs;
}

// ONNX Runtime quantizes any layer that reads a DequantizeLinear. A Max that changes nothing hides that.
Strings float_layer_inputs(GraphWriter& w) {
  Strings inputs = w.all();
  if (const auto* before = w.node().input(0)->made_by<ops::DequantizeLinear>())
    inputs[0] = w.add("Max", {inputs[0], w.scalar(before->quantization.lowest())});
  return inputs;
}

}  // namespace thaw::exporting::onnx
