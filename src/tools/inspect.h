#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "thaw/model.h"

namespace thaw::tools {

struct Overview {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// A count by op type.
  std::map<std::string, std::int64_t> ops;
};

/// Counts the file's own ops or, if `simplified`, those of the portable graph, less inputs and constants.
Overview inspect(const Model& model, bool simplified);

std::string to_text(const Overview& overview);

}  // namespace thaw::tools
