#pragma once

#include "frontends/keras/formats/container.h"
#include "frontends/keras/model/network.h"

namespace thaw::keras {

/// Reads the architecture, and gives each layer its weights. A layer that thaw does not know is no error yet.
Source parse_source(Container container);

}  // namespace thaw::keras
