#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "thaw/model.h"

namespace thaw::tools {

/// The text with every control character but the line feed spelled out, so that a name cannot steer a terminal.
std::string harmless(std::string_view raw);

/// "float32[?,224,224,3]"
std::string type_text(const TensorInfo& info);

using Row = std::vector<std::string>;

/// Indented rows in columns. `alignment` has a '<' or a '>' for each column.
std::string table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace thaw::tools
