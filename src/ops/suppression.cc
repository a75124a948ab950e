#include "ops/suppression.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "core/work_meter.h"
#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

Box ordered(const float* box) {
  return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]), std::max(box[1], box[3])};
}

float intersection_over_union(const Box& a, const Box& b) {
  const float area_a = (a[2] - a[0]) * (a[3] - a[1]);
  const float area_b = (b[2] - b[0]) * (b[3] - b[1]);
  if (area_a <= 0 || area_b <= 0) return 0;
  const float common = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0F) *
                       std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0F);
  return common / (area_a + area_b - common);
}

struct Candidate : Detection {
  /// How many of the kept boxes its score already accounts for.
  size_t compared = 0;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

float to_float(const Tensor& scalar) { return static_cast<float>(to_double(scalar)); }

}  // namespace

std::vector<Detection> Suppression::select(int64_t count, const float* boxes, int64_t box_step, const float* scores,
                                           int64_t score_step) const {
  require(iou_threshold >= 0 && iou_threshold <= 1 && sigma >= 0,
          "the IoU threshold {} must be in [0, 1], and sigma {} not negative", iou_threshold, sigma);
  require(count <= INT32_MAX, "{} boxes are too many", count);
  count_work(count + 1);
  std::vector<Candidate> candidates;
  for (int32_t i = 0; i < count; ++i) {
    if (scores[i * score_step] > score_threshold) candidates.push_back({{i, scores[i * score_step]}});
  }
  WorkMeter meter;
  const auto worse = meter.counting(std::less());
  if (most_candidates >= 0 && most_candidates < std::ssize(candidates)) {
    const auto first_kept = candidates.end() - most_candidates;
    std::nth_element(candidates.begin(), first_kept, candidates.end(), worse);
    candidates.erase(candidates.begin(), first_kept);
  }
  std::priority_queue queue(worse, std::move(candidates));
  std::vector<Detection> kept;
  std::vector<Box> kept_boxes;
  while (std::ssize(kept) < most_kept && !queue.empty()) {
    Candidate next = queue.top();
    queue.pop();
    count_work(std::ssize(kept) + 1);
    const Box box = ordered(boxes + next.index * box_step);
    const float score_before = next.score;
    bool is_removed = false;
    for (size_t k = kept.size(); k > next.compared && !is_removed; --k) {
      const float overlap = intersection_over_union(box, kept_boxes[k - 1]);
      if (sigma > 0) next.score *= std::exp(-0.5F / sigma * overlap * overlap);
      is_removed = sigma > 0 ? !(next.score > score_threshold) : overlap > iou_threshold;
    }
    next.compared = kept.size();
    if (is_removed) continue;
    if (next.score == score_before) {
      kept.push_back({next.index, next.score});
      kept_boxes.push_back(box);
    } else {
      queue.push(next);
    }
  }
  return kept;
}

OutputTypes NonMaxSuppression::infer(const Operands& in) {
  const Dims boxes = in[0].dims_of_rank(2);
  agreed(boxes[1], 4, "the coordinates of a box");
  agreed(boxes[0], in[1].dims_of_rank(1)[0], "the number of boxes");
  const Dims kept{Dim::unknown()};
  return {{DType::Int32, kept}, {DType::Float32, kept}};
}

void NonMaxSuppression::evaluate(Inputs in, Outputs out) {
  const Suppression rule{to_int(in[2]), to_float(in[3]), to_float(in[4]), to_float(in[5])};
  const std::vector<Detection> kept = rule.select(in[1].size(), in[0].data<float>(), 4, in[1].data<float>(), 1);
  out[0] = uninitialized(DType::Int32, {std::ssize(kept)});
  out[1] = uninitialized(DType::Float32, {std::ssize(kept)});
  std::ranges::transform(kept, out[0].data<int32_t>(), &Detection::index);
  std::ranges::transform(kept, out[1].data<float>(), &Detection::score);
}

OutputTypes CombinedSuppression::infer(const Operands& in) const {
  const Dims boxes = in[0].dims_of_rank(4);
  const Dims scores = in[1].dims_of_rank(3);
  const Dim batch = agreed(boxes[0], scores[0], "batch size");
  agreed(boxes[1], scores[1], "the number of boxes");
  agreed(boxes[3], 4, "the coordinates of a box");
  if (boxes[2] != 1) agreed(boxes[2], scores[2], "the number of classes");
  const Dim total = in.elements(3, 1)[0];
  const Dim rows = (pad_per_class ? min(total, in.elements(2, 1)[0] * scores[2]) : total).as_size();
  require(rows.is_nonnegative(), "the number of detections must be positive");
  const Type table{DType::Float32, Dims{batch, rows}};
  return {{DType::Float32, Dims{batch, rows, 4}}, table, table, {DType::Int32, Dims{batch}}};
}

void CombinedSuppression::evaluate(Inputs in, Outputs out) const {
  const Suppression rule{to_int(in[2]), to_float(in[4]), to_float(in[5]), 0, most_candidates};
  const int64_t count = in[1].shape()[1];
  const int64_t classes = in[1].shape()[2];
  const int64_t box_step = 4 * in[0].shape()[2];
  const int64_t rows = out[1].shape()[1];
  for (Tensor& output : out) fill_with_zeros(output);
  struct Found {
    float score;
    int64_t label;
    const float* box;
  };
  WorkMeter meter;
  for (int64_t item = 0; item < in[1].shape()[0]; ++item) {
    std::vector<Found> found;
    for (int64_t label = 0; label < classes; ++label) {
      const float* boxes = in[0].data<float>() + item * count * box_step + (box_step == 4 ? 0 : 4 * label);
      for (const Detection& kept :
           rule.select(count, boxes, box_step, in[1].data<float>() + item * count * classes + label, classes)) {
        found.push_back({kept.score, label, boxes + kept.index * box_step});
      }
    }
    std::ranges::stable_sort(found, meter.counting(std::greater()), &Found::score);
    found.resize(std::min(std::ssize(found), rows));
    out[3].data<int32_t>()[item] = static_cast<int32_t>(found.size());
    for (int64_t row = item * rows; const Found& detection : found) {
      std::transform(detection.box, detection.box + 4, out[0].data<float>() + 4 * row,
                     [&](float coordinate) { return clip_boxes ? std::clamp(coordinate, 0.0F, 1.0F) : coordinate; });
      out[1].data<float>()[row] = detection.score;
      out[2].data<float>()[row++] = static_cast<float>(detection.label);
    }
  }
}

}  // namespace thaw::ops
