#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace thaw::tools {

struct Labels {
  /// A label map, which states its numbers.
  std::map<std::int64_t, std::string> numbered;
  /// A plain list, up to its last line that is not blank.
  std::vector<std::string> lines;
};

/// Reads a label map of the Object Detection API, or a list with a line for each class.
Labels read_labels(const std::filesystem::path& path);

/// How many there surely are, so without blank lines and comments.
std::int64_t count_labels(const Labels& labels);

struct ClassNames {
  std::map<std::int64_t, std::string> names;
  /// What the user must be told, where the list could also be meant otherwise.
  std::string doubt;
};

/// A list may leave out a background class at 0, and its blank lines and comments may or may not hold a class's place.
/// The number of the model's `classes` decides, where it is known.
ClassNames name_classes(const Labels& labels, std::optional<std::int64_t> classes);

}  // namespace thaw::tools
