#pragma once

#include <vector>

#include "backends/cpu/kernels/formula.h"
#include "backends/cpu/operators/workers.h"
#include "core/shape.h"

namespace thaw::cpu {

/// A formula over inputs that broadcast to one shape.
class Elementwise {
 public:
  Elementwise(Formula formula, const std::vector<Shape>& inputs, const Shape& output);

  /// The output may be an input of its own size.
  void run(const float* const* inputs, float* output, Workers& workers) const;

 private:
  /// An input that is smaller than the output. Pieces of it are expanded in scratch memory.
  struct Broadcast {
    size_t input;
    /// The output's axes from the last to the first, with neighbours merged where they can be, and the input's stride
    /// along each.
    Ints sizes;
    Ints strides;
    /// Every piece is the same, so a thread needs it once.
    bool repeats = false;

    Broadcast(size_t input, const Shape& from, const Shape& to);
    /// After how many elements the values repeat.
    int64_t period() const;
    void expand(const float* data, int64_t begin, int64_t count, float* to) const;
  };

  Formula formula_;
  size_t input_count_;
  int64_t size_;
  int64_t piece_ = 1024;
  std::vector<Broadcast> broadcasts_;
};

}  // namespace thaw::cpu
