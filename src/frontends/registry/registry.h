#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "frontends/importer.h"

namespace thaw::frontends {

/// Opens a model with the front end that knows its format, together with the config and the checkpoint that the
/// options name. Errors name the file that they concern.
std::unique_ptr<Importer> open_model(const ModelData& data, const LoadOptions& options);

/// The names of the classes by number, if this text is a label map in some front end's format.
std::optional<std::map<int64_t, std::string>> parse_label_map(std::string_view content);

}  // namespace thaw::frontends
