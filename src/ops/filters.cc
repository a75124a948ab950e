#include "ops/filters.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace thaw::ops {
namespace {

/// Such a weight times a level of a picture leaves some of float32's 24 bits for the sum.
constexpr int kMostBits = 12;
/// A symmetric 5x5 filter has up to nine. Trained weights that were quantized to eight bits have far more.
constexpr int64_t kMostMagnitudes = 16;

bool repeats_few_magnitudes(const Tensor& weights, int64_t channel) {
  const int64_t channels = weights.shape().back();
  const int64_t most = std::min(kMostMagnitudes, weights.size() / channels / 2);
  const auto* numbers = weights.data<float>();
  std::vector<float> seen;
  for (int64_t i = channel; i < weights.size() && std::ssize(seen) <= most; i += channels) {
    if (std::ranges::find(seen, std::fabs(numbers[i])) == seen.end()) seen.push_back(std::fabs(numbers[i]));
  }
  return std::ssize(seen) <= most;
}

}  // namespace

bool has_whole_weights(const Tensor& weights) {
  // The step only shrinks and the largest only grows, so trained weights are told by their first few.
  double step = 0x1p127;
  double largest = 0;
  for (const double weight : weights.values<float>()) {
    if (!std::isfinite(weight)) return false;
    while (weight / step != std::trunc(weight / step)) step /= 2;
    largest = std::max(largest, std::fabs(weight));
    if (largest > step * (1 << kMostBits)) return false;
  }
  return true;
}

bool is_designed_filter(const Tensor& weights) {
  if (has_whole_weights(weights)) return true;
  for (int64_t channel = 0; channel < weights.shape().back(); ++channel) {
    if (!repeats_few_magnitudes(weights, channel)) return false;
  }
  return true;
}

}  // namespace thaw::ops
