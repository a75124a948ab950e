#pragma once

#include <optional>
#include <string>

#include "frontends/importer.h"
#include "frontends/keras/formats/json.h"
#include "frontends/keras/formats/weights.h"

namespace thaw::keras {

/// What the files of a Keras model hold.
struct Container {
  std::string format;
  Json architecture;
  std::optional<WeightIndex> weights;
  /// Each is empty where the files do not say.
  std::string keras_version;
  std::string backend;
};

/// Has both an architecture and weights, from the model alone or from it and its config in either order. Absent where
/// the model is no file of Keras.
std::optional<Container> open_container(const frontends::ModelData& data, const LoadOptions& options);

}  // namespace thaw::keras
