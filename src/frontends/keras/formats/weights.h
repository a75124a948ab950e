#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/keras/hdf5/file.h"

namespace thaw::keras {

/// The name of a model's "layers" in a `.keras` file until Keras 2.14.
constexpr std::string_view kEarlyLayersFolder = "_layer_checkpoint_dependencies";

struct StoredWeight {
  std::string name;
  hdf5::Dataset data;
};

using StoredWeights = std::vector<StoredWeight>;

/// Where the weights lie in a file, in one of Keras's two layouts. The optimizer's are left out.
struct WeightIndex {
  struct Group {
    std::string layer;
    StoredWeights weights;
  };

  /// The layout of `.h5`: a list for each layer of the outermost model.
  std::vector<Group> groups;
  /// The layout of `.keras` and `.weights.h5`: a list for each object, by a path such as "layers/lstm_1/cell".
  std::map<std::string, StoredWeights> folders;
  /// The content of a file such as "layers/string_lookup/vocabulary.txt".
  std::function<std::optional<std::string>(const std::string&)> asset = [](const std::string&) { return std::nullopt; };

  /// Adds the weights of a file, or of one of its shards. False if it has neither layout.
  bool add(hdf5::File& file);
};

}  // namespace thaw::keras
