#pragma once

#include <atomic>
#include <memory>

#include "graph/op.h"

namespace thaw::ops {

/// (shape): float32 numbers from Philox 4x32-10. With a seed, the draws are those of TensorFlow's first Session.
struct Random {
  enum class Distribution : std::uint8_t { Uniform, Normal };
  static constexpr std::string_view kName = "Random";
  static constexpr Purity kPurity = Purity::Volatile;
  Distribution distribution;
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  /// How far the sequence has been used. The copies of a node share it.
  std::shared_ptr<std::atomic<std::uint64_t>> position = std::make_shared<std::atomic<std::uint64_t>>();

  std::string_view name() const { return distribution == Distribution::Uniform ? "RandomUniform" : "RandomNormal"; }
  static OutputTypes infer(const Operands& in) { return {{DType::Float32, in.sizes(0)}}; }
  void evaluate(Inputs in, Outputs out) const;
};

}  // namespace thaw::ops
