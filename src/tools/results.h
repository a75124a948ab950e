#pragma once

#include <string>

#include "thaw/tensor.h"

namespace thaw::tools {

/// A few lines for a person: the type, the first values and, where there are more, their range.
std::string summarize(const std::string& name, const Tensor& tensor);

/// One element, by its offset.
std::string value_text(const Tensor& tensor, std::int64_t at);

/// The index along each axis of the element at this offset.
Shape position_of(std::int64_t offset, const Shape& shape);

}  // namespace thaw::tools
