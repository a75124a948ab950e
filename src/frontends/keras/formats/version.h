#pragma once

#include <string>
#include <tuple>

namespace thaw::keras {

/// The Keras that wrote a file. Where versions disagree on what a layer computes, its own meaning holds.
struct Version {
  /// As the file spells it, such as "2.2.4-tf". Empty where it does not say.
  std::string text;
  int generation = 0;
  int release = 0;
  int patch = 0;

  bool is_since(int other_generation, int other_release = 0, int other_patch = 0) const {
    return std::tie(generation, release, patch) >= std::tie(other_generation, other_release, other_patch);
  }
  /// tf.keras had numbers of its own until 2.4, when it replaced the standalone Keras.
  bool has_tensorflow2_meaning() const { return is_since(2, 4) || (is_since(2, 2, 4) && text.ends_with("-tf")); }
};

}  // namespace thaw::keras
