#pragma once

#include <string>

#include "thaw/tensor.h"

namespace thaw::tools {

/// A few lines for a person: the type, the first values and, where there are more, their range.
std::string summarize(const std::string& name, const Tensor& tensor);

/// One channels-last picture of 0 to 255 as uint8[height, width, channels], rounded and clamped.
Tensor to_pixels(const std::string& name, const Tensor& tensor);

}  // namespace thaw::tools
