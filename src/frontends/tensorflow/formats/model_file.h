#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// Parses a GraphDef, a MetaGraphDef or a SavedModel, binary or text. `tags` choose among a SavedModel's graphs.
Source parse_model(std::string_view content, const std::vector<std::string>& tags);

/// The same from any path that locate_model takes. Variables are looked for beside it. The file stays open as long as
/// the Source's tensors may need it.
Source read_model(const std::filesystem::path& path, const std::vector<std::string>& tags);

}  // namespace thaw::tf
