#pragma once

// Rows of different lengths that lie one after the other. All counts are int64.

#include <string>

#include "ops/expr.h"

namespace thaw::frontends {

using ops::Expr;

/// Fails the run unless every element is true.
void check(Expr condition, const std::string& message);

inline Expr wide(Expr integers) { return cast(integers, DType::Int64); }
/// The largest of a vector, or 0.
Expr largest_count(Expr counts);

struct Rows {
  Expr splits;

  static Rows of_lengths(Expr lengths);
  /// From the row of each value, in ascending order.
  static Rows of_ids(Expr ids, Expr rows);

  Expr count() const { return size_of(splits) - 1; }
  Expr starts() const { return slice(splits, 0, -1); }
  Expr lengths() const { return slice(splits, 1) - starts(); }
  Expr longest() const { return largest_count(lengths()); }
  /// The row of each of so many values.
  Expr ids(Expr values) const;

  /// For any tensor of rows, the positions of their first `width` values along a new last axis. Where a row is
  /// shorter, or is one past the last, they are `absent`.
  Expr spread(Expr rows, Expr width, Expr absent) const;
  /// [rows, width, ...]. The padding is broadcast to one value.
  Expr padded(Expr values, Expr width, Expr padding) const;
};

}  // namespace thaw::frontends
