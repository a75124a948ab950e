#pragma once

#include "ops/movement.h"

// Ops whose indices are data. An index outside the tensor is refused.
namespace thaw::ops {

/// (x, indices, axis). The first `batch_dims` axes of x and the indices go together.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  int64_t batch_dims = 0;

  static bool moves(size_t input) { return input == 0; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Gather&) const = default;
};

/// (x, indices[..., n]): each row of the indices picks an element or a slice by x's first n axes.
struct GatherNd : MovesFirstInput {
  static constexpr std::string_view kName = "GatherNd";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, indices[..., n], updates): a copy of x in which the updates, in order, are combined with what they land on.
struct ScatterNd {
  enum class Combine : std::uint8_t { Replace, Add, Sub, Mul, Max, Min };
  static constexpr std::string_view kName = "ScatterNd";
  Combine combine = Combine::Replace;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ScatterNd&) const = default;
};

/// The coordinates of the elements that are not zero, as int64[count, rank].
struct NonZero {
  static constexpr std::string_view kName = "NonZero";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
