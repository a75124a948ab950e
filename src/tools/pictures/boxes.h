#pragma once

#include "tools/pictures/findings.h"

namespace thaw::tools {

/// Draws each box, with its label and score, on uint8[height, width, 3].
void draw_boxes(const Findings& findings, Tensor& picture);

}  // namespace thaw::tools
