#pragma once

#include <filesystem>

#include "tools/pictures/convert.h"

namespace thaw::tools {

/// A file as a value for `input`. An .npy array is taken as it is. A string input gets any other file's bytes.
Feed read_feed(const TensorInfo& input, const std::filesystem::path& file, const Preparation& preparation);

/// A value to time a model with, the same on every call. An open first size is 1; any other is refused.
Tensor invent_feed(const TensorInfo& input);

}  // namespace thaw::tools
