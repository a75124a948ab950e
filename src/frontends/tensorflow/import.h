#pragma once

#include "frontends/importer.h"
#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// Cuts the source at the endpoints, and translates what is left.
frontends::Imported import_model(const Source& source, const Endpoints& endpoints,
                                 const frontends::ImportRequest& request);

}  // namespace thaw::tf
