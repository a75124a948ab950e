#include "tools/pictures/findings.h"

#include <algorithm>
#include <cmath>

#include "core/tensor.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

/// Image, class, score, left, top, right, bottom.
constexpr int64_t kRowLength = 7;

void add_labels(Findings& findings, std::map<int64_t, std::string> names) {
  for (Finding& finding : findings) finding.label = names[finding.id];
}

void put_best_first(Findings& findings) { std::ranges::stable_sort(findings, std::greater(), &Finding::score); }

std::string list_outputs(const Tensors& results) {
  std::vector<std::string> items;
  for (const auto& [name, tensor] : results) items.push_back(text("'{}' ({})", name, tensor));
  return join(items, ", ");
}

/// As float32, or no tensor. The name may have a scope before it and a port after it.
Tensor named(const Tensors& results, std::string_view wanted) {
  for (const auto& [name, tensor] : results) {
    const std::string_view last = std::string_view(name).substr(name.rfind('/') + 1);
    if (last.substr(0, last.find(':')) == wanted && is_plain(tensor.dtype())) return converted(tensor, DType::Float32);
  }
  return {};
}

int64_t class_id(float number) { return std::abs(number) < 1e9F ? std::llround(number) : -1; }

std::optional<Findings> from_detection_api(const Tensors& results) {
  const Tensor boxes = named(results, "detection_boxes");
  const Tensor scores = named(results, "detection_scores");
  const Tensor classes = named(results, "detection_classes");
  const Tensor valid = named(results, "num_detections");
  if (!scores.has_value() || boxes.size() != 4 * scores.size() || classes.size() != scores.size()) return std::nullopt;
  require(scores.rank() < 2 || scores.shape()[0] == 1, "detections are read for one picture, but there are {}", scores);
  Findings findings;
  for (int64_t i = 0; i < scores.size() && (valid.size() != 1 || i < to_double(valid)); ++i) {
    const float* box = boxes.data<float>() + 4 * i;
    findings.push_back(
        {class_id(classes.data<float>()[i]), "", scores.data<float>()[i], Region{box[1], box[0], box[3], box[2]}});
  }
  return findings;
}

std::optional<Findings> from_rows(const Tensors& results) {
  for (const auto& [name, tensor] : results) {
    const Shape& shape = tensor.shape();
    if (tensor.dtype() != DType::Float32 || shape.size() != 4 || shape[0] != 1 || shape[1] != 1 ||
        shape[3] != kRowLength)
      continue;
    Findings findings;
    for (int64_t i = 0; i < shape[2]; ++i) {
      const float* row = tensor.data<float>() + kRowLength * i;
      require(row[0] < 1, "detections are read for one picture, but '{}' has several", name);
      findings.push_back({class_id(row[1]), "", row[2], Region{row[3], row[4], row[5], row[6]}});
    }
    return findings;
  }
  return std::nullopt;
}

std::optional<Findings> all_detections(const Tensors& results) {
  std::optional<Findings> findings = from_detection_api(results);
  return findings ? findings : from_rows(results);
}

/// A binary classifier gives only the probability of class 1.
Tensor both_scores(const Tensor& score, const Labeller& labeller, int64_t label_count) {
  require(label_count == 2, "the model gives one score, but there are {} labels. One score takes one label, or two.",
          label_count);
  const auto names = labeller(2);
  require(names.contains(0) && names.contains(1),
          "the model gives one score, so its labels must be of classes 0 and 1");
  const double probability = to_double(score);
  require(is_float(score.dtype()) && probability >= 0 && probability <= 1,
          "one score with two labels must be a probability from 0 to 1, but it is the {} {:g}. For a logit or a "
          "quantized score, leave out --labels.",
          score.dtype(), probability);
  return converted(Tensor(Shape{2}, std::vector{1 - probability, probability}), DType::Float32);
}

}  // namespace

Findings top_classes(const Tensors& results, int64_t count, const Labeller& labeller, int64_t label_count) {
  std::vector<Tensor> rows;
  for (const auto& [name, tensor] : results) {
    const bool is_score = is_float(tensor.dtype()) || tensor.dtype() == DType::UInt8 || tensor.dtype() == DType::Int8;
    if (is_score && tensor.rank() > 0 && tensor.size() > 0 && tensor.size() == tensor.shape().back())
      rows.push_back(tensor);
  }
  require(rows.size() == 1,
          "classes are read from one output with one row of scores, but the outputs are {}. Choose one with --output.",
          list_outputs(results));
  const Tensor scores = rows[0].size() == 1 && label_count > 1 ? both_scores(rows[0], labeller, label_count)
                                                               : converted(rows[0], DType::Float32);
  Findings findings;
  for (int64_t id = 0; id < scores.size(); ++id) {
    require(!std::isnan(scores.data<float>()[id]), "the scores hold NaN");
    findings.push_back({.id = id, .score = scores.data<float>()[id]});
  }
  put_best_first(findings);
  findings.resize(std::min(count, scores.size()));
  add_labels(findings, labeller(scores.size()));
  return findings;
}

bool has_detections(const Tensors& results) { return all_detections(results).has_value(); }

Findings detections(const Tensors& results, float threshold, const Labeller& labeller, const Region& seen) {
  std::optional<Findings> findings = all_detections(results);
  require(findings.has_value(),
          "detections are read from detection_boxes, detection_scores and detection_classes, or from one output of "
          "[1,1,N,7], but the outputs are {}",
          list_outputs(results));
  // Unused rows score zero.
  std::erase_if(*findings, [&](const Finding& finding) {
    return std::isnan(finding.score) || finding.score < threshold || finding.score <= 0;
  });
  put_best_first(*findings);
  add_labels(*findings, labeller(std::nullopt));
  for (Finding& finding : *findings) {
    const auto [left, top, right, bottom] = *finding.box;
    finding.box = {std::lerp(seen.left, seen.right, left), std::lerp(seen.top, seen.bottom, top),
                   std::lerp(seen.left, seen.right, right), std::lerp(seen.top, seen.bottom, bottom)};
  }
  return std::move(*findings);
}

std::string to_text(const Findings& findings) {
  if (findings.empty()) return "nothing is found\n";
  const bool has_boxes = findings[0].box.has_value();
  const bool has_labels = std::ranges::any_of(findings, [](const Finding& finding) { return !finding.label.empty(); });
  std::vector<Row> rows = {has_boxes ? Row{"score", "class", "left", "top", "right", "bottom"} : Row{"score", "class"}};
  rows[0].emplace_back(has_labels ? "label" : "");
  for (const auto& [id, label, score, box] : findings) {
    Row& row = rows.emplace_back(Row{text("{:.4f}", score), std::to_string(id)});
    if (box) {
      for (const float edge : {box->left, box->top, box->right, box->bottom}) row.push_back(text("{:.3f}", edge));
    }
    row.push_back(label);
  }
  return table(has_boxes ? ">>>>>><" : ">><", rows);
}

}  // namespace thaw::tools
