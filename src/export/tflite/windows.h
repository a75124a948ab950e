// The emitters of the ops that work on pictures.

#pragma once

#include "export/tflite/writer.h"
#include "ops/normalize.h"

namespace thaw::exporting::tflite {

void conv(const ops::Conv& op, GraphWriter& w);
void conv_transpose(const ops::ConvTranspose& op, GraphWriter& w);
void pool(const ops::Pool& op, GraphWriter& w);
void resize(const ops::Resize& op, GraphWriter& w);
void lrn(const ops::Lrn& op, GraphWriter& w);

/// For a Conv, ConvTranspose or Pool.
bool takes_window(const Node& node);

}  // namespace thaw::exporting::tflite
