#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace thaw::tf {

struct Labels {
  std::map<std::int64_t, std::string> names;
  /// How many classes a plain list has. Zero for a label map, which states its numbers.
  std::int64_t lines = 0;
};

/// Reads a label map of the Object Detection API, or a list with a line for each class from 0 on. A blank line holds
/// its class's place.
Labels read_labels(const std::filesystem::path& path);

}  // namespace thaw::tf
