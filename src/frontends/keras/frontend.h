#pragma once

#include <memory>

#include "frontends/importer.h"

namespace thaw::keras {

/// An `.h5` or `.keras` model, or an architecture with its weights. Null for any other file.
std::unique_ptr<frontends::Importer> open_model(const frontends::ModelData& data, const LoadOptions& options);

}  // namespace thaw::keras
