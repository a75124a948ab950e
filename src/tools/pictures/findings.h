#pragma once

// The outputs of classifiers and detectors, read for what they mean.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/pictures/convert.h"

namespace thaw::tools {

struct Finding {
  std::int64_t id = 0;
  /// Empty where there is none.
  std::string label;
  float score = 0;
  std::optional<Region> box;
};

/// The best first.
using Findings = std::vector<Finding>;

/// Names the classes of a model that has so many, where that is known.
using Labeller = std::function<std::map<std::int64_t, std::string>(std::optional<std::int64_t> classes)>;

/// From the one output that is a row of scores. With two labels, a single score is the probability of class 1.
Findings top_classes(const Tensors& results, std::int64_t count, const Labeller& labeller, std::int64_t label_count);

/// Whether the outputs are those of the Object Detection API, or OpenCV's rows of seven numbers.
bool has_detections(const Tensors& results);

/// Those that score at least `threshold`, with their boxes in the whole picture, of which the model has `seen` a part.
Findings detections(const Tensors& results, float threshold, const Labeller& labeller, const Region& seen);

std::string to_text(const Findings& findings);

}  // namespace thaw::tools
