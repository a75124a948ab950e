#pragma once

// Who wrote a file, and the classes in it.

#include "frontends/keras/formats/container.h"
#include "frontends/keras/formats/version.h"

namespace thaw::keras {

/// Where the file does not say, the last release that writes such a config.
Version version_of(const Container& container);
bool is_from_theano(const Container& container, const Version& version);
/// Whether the class in a layer's entry is not Keras's, even if Keras has one of that name.
bool is_users_class(const Json& entry, const Version& version);

}  // namespace thaw::keras
