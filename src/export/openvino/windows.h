// The emitters of the ops that slide over pictures.

#pragma once

#include "export/openvino/writer.h"
#include "ops/normalize.h"

namespace thaw::exporting::openvino {

void conv(const ops::Conv& op, GraphWriter& w);
void conv_transpose(const ops::ConvTranspose& op, GraphWriter& w);
void pool(const ops::Pool& op, GraphWriter& w);
void resize(const ops::Resize& op, GraphWriter& w);
void lrn(const ops::Lrn& op, GraphWriter& w);

}  // namespace thaw::exporting::openvino
