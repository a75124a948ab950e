#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/harmless.h"
#include "thaw/model.h"

namespace thaw::tools {

using io::harmless;

/// The same, but it keeps its line feeds. Those may come from a name, so `indent` follows each.
std::string harmless_message(std::string_view raw, std::string_view indent);

/// "float32[?,224,224,3]"
std::string type_text(const TensorInfo& info);

/// "25.6 million"
std::string rounded_count(double count);

/// Quoted for a shell, where it has to be.
std::string shell_word(std::string_view word);

using Row = std::vector<std::string>;

/// Indented rows in columns. `alignment` has a '<' or a '>' for each column.
std::string table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace thaw::tools
