#include "backends/cpu/operators/elementwise.h"

#include <algorithm>
#include <numeric>

namespace thaw::cpu {

Elementwise::Broadcast::Broadcast(size_t input, const Shape& from, const Shape& to) : input(input) {
  int64_t dense_stride = 1;
  for (size_t back = 1; back <= to.size(); ++back) {
    const int64_t size = to[to.size() - back];
    if (size == 1) continue;
    const int64_t stride = back <= from.size() && from[from.size() - back] == size ? dense_stride : 0;
    if (stride != 0) dense_stride *= size;
    if (!sizes.empty() && (stride == 0) == (strides.back() == 0)) {
      sizes.back() *= size;
    } else {
      sizes.push_back(size);
      strides.push_back(stride);
    }
  }
}

int64_t Elementwise::Broadcast::period() const {
  return element_count(sizes, 0, std::ssize(sizes) - (strides.back() == 0 ? 1 : 0));
}

void Elementwise::Broadcast::expand(const float* data, int64_t begin, int64_t count, float* to) const {
  int64_t run = begin / sizes[0];
  for (int64_t within = begin % sizes[0]; count > 0; within = 0, ++run) {
    const float* from = data;
    int64_t rest = run;
    for (size_t axis = 1; axis < sizes.size(); rest /= sizes[axis++]) from += rest % sizes[axis] * strides[axis];
    const int64_t length = std::min(count, sizes[0] - within);
    to = strides[0] == 0 ? std::fill_n(to, length, *from) : std::copy_n(from + within, length, to);
    count -= length;
  }
}

Elementwise::Elementwise(Formula formula, const std::vector<Shape>& inputs, const Shape& output)
    : formula_(std::move(formula)), input_count_(inputs.size()), size_(element_count(output)) {
  constexpr int64_t kLongestPiece = 4096;
  int64_t common_period = kFloatsInLine;
  for (size_t input = 0; input < inputs.size() && size_ > 0; ++input) {
    if (element_count(inputs[input]) == size_) continue;
    Broadcast& broadcast = broadcasts_.emplace_back(input, inputs[input], output);
    broadcast.repeats =
        broadcast.period() <= kLongestPiece && std::lcm(common_period, broadcast.period()) <= kLongestPiece;
    if (broadcast.repeats) common_period = std::lcm(common_period, broadcast.period());
  }
  piece_ = round_up(piece_, common_period);
}

void Elementwise::run(const float* const* inputs, float* output, Workers& workers) const {
  const PerThread<float> scratch = workers.per_thread<float>(piece_ * std::ssize(broadcasts_));
  const int64_t cost = piece_ * (1 + std::ssize(formula_.steps)) / 4;
  workers.for_ranges(ceil_div(size_, piece_), cost, [&](int64_t begin, int64_t end, int thread) {
    std::array<const float*, kMostFormulaInputs> pieces;
    for (int64_t index = begin; index < end; ++index) {
      const int64_t start = index * piece_;
      const int64_t count = std::min(piece_, size_ - start);
      for (size_t input = 0; input < input_count_; ++input) pieces[input] = inputs[input] + start;
      float* expanded = scratch[thread];
      for (const Broadcast& broadcast : broadcasts_) {
        if (index == begin || !broadcast.repeats) broadcast.expand(inputs[broadcast.input], start, count, expanded);
        pieces[broadcast.input] = expanded;
        expanded += piece_;
      }
      evaluate(formula_, pieces.data(), output + start, count);
    }
  });
}

}  // namespace thaw::cpu
