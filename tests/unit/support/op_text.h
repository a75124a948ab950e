#pragma once

#include <string>

#include "graph/graph.h"

namespace thaw {

/// The op that is written as `name<attributes>`. A window has as many axes as the first input has spatial ones.
Op parse_op(const std::string& name, const std::string& attributes, const Values& inputs);

DType parse_dtype(std::string_view name);

}  // namespace thaw
