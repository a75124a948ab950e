#pragma once

#include "export/integer_weights.h"
#include "export/tflite/writer.h"

// TFLite has no pairs: an operator on int8 stands for DequantizeLinear, the op and QuantizeLinear together.
namespace thaw::exporting::tflite {

/// The QuantizeLinear that reads each result, if the node can become such an operator. Otherwise none.
std::vector<const Node*> quantizers_if_integer(const Node& node);

IntegerWeights weights_of_convolution(const Node& conv);
Scales scales_of(const ops::Quantization& quantization);

/// A constant input of such a node, as int8.
std::pair<Tensor, ops::Quantization> quantize_operand(const Node& node, const Tensor& values,
                                                      const ops::QuantizeLinear& result);

/// The input, the weights and the bias of an integer layer.
Indices integer_layer_inputs(GraphWriter& w, const IntegerWeights& weights);

void quantize(const ops::QuantizeLinear& op, GraphWriter& w);
void integer_dense(const ops::IntegerProduct& op, GraphWriter& w);

/// A warning, if some operators write float32.
std::vector<std::string> floats_left_in(const Subgraph& subgraph);

}  // namespace thaw::exporting::tflite
