#pragma once

#include "export/onnx/writer.h"
#include "ops/int8.h"

namespace thaw::exporting::onnx {

void quantize(const ops::QuantizeLinear& op, GraphWriter& w);
void dequantize(const ops::DequantizeLinear& op, GraphWriter& w);
void integer_dense(const ops::IntegerProduct& op, GraphWriter& w);
Strings integer_convolution_inputs(GraphWriter& w);
/// The inputs of a layer that is to stay in float32.
Strings float_layer_inputs(GraphWriter& w);
/// Those of an If or a While.
Strings region_inputs(GraphWriter& w);

}  // namespace thaw::exporting::onnx
