#pragma once

#include "cpu/operators/windows.h"
#include "cpu/operators/workers.h"

namespace thaw::cpu {

/// An input with its padding written out, where it has any. Every window then has the same offsets from its corner,
/// so a product can read it in place, with neither an im2col copy nor a table of pointers for each pixel.
class PaddedInput {
 public:
  PaddedInput(const Windows& windows, int64_t channels) : windows_(windows), channels_(channels) {}

  /// The offset of a pixel whose coordinates include the padding.
  int64_t offset(int64_t image, int64_t z, int64_t y, int64_t x) const {
    return (((image * windows_.z.padded() + z) * windows_.y.padded() + y) * windows_.x.padded() + x) * channels_;
  }

  /// `input` itself, or a copy in the workers' staging memory.
  const float* stage(const float* input, Workers& workers) const;

 private:
  Windows windows_;
  int64_t channels_;
};

}  // namespace thaw::cpu
