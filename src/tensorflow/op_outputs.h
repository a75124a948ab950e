#pragma once

#include <string_view>
#include <vector>

#include "tensorflow/source.h"

namespace thaw::tf {

struct OpOutput {
  /// That of the op's output argument, which several outputs may share. Empty where it is not known.
  std::string_view name;
  DataType type;
};

/// The outputs that TensorFlow declares for a node, whether or not thaw supports its op. An unknown op is taken to have
/// one, of its attribute T or else float.
std::vector<OpOutput> declared_outputs(const SourceNode& node, const Source& source);

}  // namespace thaw::tf
