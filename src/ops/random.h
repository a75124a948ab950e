#pragma once

#include <map>

#include "graph/graph.h"

namespace thaw::ops {

/// (shape), or for integers (shape, lowest, limit): numbers from Philox 4x32-10. With a seed they are TensorFlow's.
struct Random {
  enum class Distribution : std::uint8_t {
    Uniform,
    Normal,
    TruncatedNormal,  ///< Drawn again beyond two standard deviations.
    Bits,             ///< Any integer of 32 or 64 bits.
    Permutation,      ///< The int64 positions of a vector, shuffled.
  };
  static constexpr std::string_view kName = "Random";
  static constexpr Purity kPurity = Purity::Volatile;
  Distribution distribution;
  DType dtype = DType::Float32;
  /// Where both are 0, each draw takes its own from the system, so that no two processes repeat each other.
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  /// Tells a model's ops apart, since each goes through its sequence by itself.
  int64_t id = 0;

  /// How far each seeded op has gone, by id. A session keeps them.
  using Positions = std::map<int64_t, std::uint64_t>;

  bool is_seeded() const { return seed != 0 || stream != 0; }
  std::string_view name() const;
  OutputTypes infer(const Operands& in) const;
  /// The first draw.
  void evaluate(Inputs in, Outputs out) const;
  /// The next draw.
  void draw(Inputs in, Tensor& out, Positions& positions) const;
};

/// The first Random with a seed in the graph or its regions, or null.
const Node* find_seeded_draw(const Graph& graph);

/// (shape, uint64 key[1], uint64 counter[2]), and for uniform integers (lowest, limit): the same numbers each time.
struct StatelessRandom {
  static constexpr std::string_view kName = "StatelessRandom";
  Random::Distribution distribution;
  DType dtype = DType::Float32;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const StatelessRandom&) const = default;
};

}  // namespace thaw::ops
