#pragma once

#include <array>
#include <span>
#include <vector>

#include "graph/op.h"

namespace thaw::ops {

/// Two opposite corners, as y1, x1, y2, x2.
using Box = std::array<float, 4>;

struct Detection {
  int32_t index;
  float score;
};

struct Suppression {
  int64_t most_kept;
  float iou_threshold;
  float score_threshold;
  /// Where positive, an overlap lowers a box's score instead of removing the box.
  float sigma = 0;
  /// Unless negative, only this many of the best boxes take part.
  int64_t most_candidates = -1;

  /// Greedy selection among the boxes that score above the threshold, best first; the earlier of equals comes first.
  /// Box i lies at `boxes + i * box_step`, and its score at `scores + i * score_step`.
  std::vector<Detection> select(int64_t count, const float* boxes, int64_t box_step, const float* scores,
                                int64_t score_step) const;
};

/// (boxes[n, 4], scores[n], most kept, IoU threshold, score threshold, sigma) -> (int32 indices, their scores)
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (boxes[batch, n, 1 or classes, 4], scores[batch, n, classes], most for a class, most in all, IoU threshold, score
/// threshold) -> (boxes, scores, float classes, int32 counts), best first and padded with zeros.
struct CombinedSuppression {
  static constexpr std::string_view kName = "CombinedSuppression";
  bool pad_per_class = false;
  bool clip_boxes = true;
  /// For each class, as in Suppression.
  int64_t most_candidates = -1;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CombinedSuppression&) const = default;
};

}  // namespace thaw::ops
