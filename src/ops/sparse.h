#pragma once

// A sparse tensor is three dense ones: `indices` of [count, rank], `values` of [count], and its `shape`.

#include "graph/op.h"

namespace thaw::ops {

/// (indices, shape, values, default) -> dense. The indices of a vector may drop axes, and one value may serve for all.
struct SparseToDense {
  static constexpr std::string_view kName = "SparseToDense";
  static constexpr bool kTakesHalves = true;
  /// Refuses indices that repeat or are out of order.
  bool ordered = true;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SparseToDense&) const = default;
};

/// (indices, shape, new shape) -> (indices, shape). One size of the new shape may be -1.
struct SparseReshape {
  static constexpr std::string_view kName = "SparseReshape";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (indices, values, shape, default) -> (indices, values, which rows were empty, where each old value is now).
/// The entries are sorted by row, and each empty row gets the default as its first element.
struct SparseFillEmptyRows {
  static constexpr std::string_view kName = "SparseFillEmptyRows";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (int64[count, n]) -> the positions of its rows in ascending order. Equal rows keep theirs.
struct SortRows {
  static constexpr std::string_view kName = "SortRows";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (indices, values, indices, values), where the last axis holds a set of int64 or strings -> (indices, values). Each
/// resulting set is in ascending order.
struct CombineSets {
  enum class Kind : std::uint8_t { FirstOnly, SecondOnly, Intersection, Union };
  static constexpr std::string_view kName = "CombineSets";
  Kind kind;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const CombineSets&) const = default;
};

}  // namespace thaw::ops
