#pragma once

// The one way by which a model reads a file of its choice.

#include <filesystem>
#include <string>

#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// Takes the `chosen` folder, if there is one, and gives each of the model's asset tensors its file's path.
void attach_assets(Source& source, const std::filesystem::path& chosen);

/// Whether the model means an asset by this path, whether or not that may be read.
bool names_asset(const Assets& assets, const std::string& path);

/// The file that the path means. Refuses one outside the folder, however it is reached.
std::filesystem::path asset_file(const Assets& assets, const std::string& path);

std::string read_asset(const std::filesystem::path& file);

}  // namespace thaw::tf
