#pragma once

#include "frontends/keras/formats/json.h"
#include "frontends/keras/formats/version.h"

namespace thaw::keras {

/// Rewrites the entries of layers, in the model's order, from the classes and keys of Keras 1 to those of Keras 2.
class Keras1Upgrade {
 public:
  explicit Keras1Upgrade(bool is_from_theano) : is_channels_first_(is_from_theano) {}

  void operator()(Json& entry, const Version& version);

 private:
  /// Some layers left their layout out of the config, and had that of the rest of the model.
  bool is_channels_first_;
};

}  // namespace thaw::keras
