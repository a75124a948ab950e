#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/source.h"

namespace thaw::tf {

/// Parses a GraphDef, a MetaGraphDef or a SavedModel, binary or text. `tags` choose among a SavedModel's graphs.
/// `file` is where the content came from, if anywhere: variables are looked for beside it.
Source parse_model(std::string_view content, const std::vector<std::string>& tags,
                   const std::filesystem::path& file = {});

/// The path itself, or the file in it if it is a SavedModel's folder.
std::filesystem::path model_file(const std::filesystem::path& path);

}  // namespace thaw::tf
