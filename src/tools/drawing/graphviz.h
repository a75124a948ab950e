#pragma once

#include <filesystem>
#include <string_view>

namespace thaw::tools {

/// Has Graphviz's `dot` draw `graph` in the format that the target's extension names. Returns false, and writes
/// nothing, where Graphviz is not installed.
bool render(std::string_view graph, const std::filesystem::path& target);

}  // namespace thaw::tools
