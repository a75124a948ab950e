#pragma once

#include <memory>

#include "frontends/importer.h"

namespace thaw::tf {

/// A GraphDef, a meta graph or a SavedModel, with the text graph and the checkpoint that the options name.
std::unique_ptr<frontends::Importer> open_model(const frontends::ModelData& data, const LoadOptions& options);

}  // namespace thaw::tf
