#pragma once

// Formulas for rows of different lengths, which the ragged, sparse and tf.Example ops share. All counts are int64.

#include <string>

#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {

/// Fails the run unless every element is true.
void check(Expr condition, const std::string& message);

inline Expr wide(Expr integers) { return cast(integers, DType::Int64); }
/// The largest of a vector, or 0.
Expr largest_count(Expr counts);
/// The positions at which a vector is true.
Expr positions_of(Expr mask);
/// [count, rank]: the index of each element of a tensor of this shape, in order.
Expr all_indices(Expr shape);
/// The first `count` of the elements of x, and then of `filler`.
Expr first_or(Expr x, Expr count, Expr filler);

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

/// [values, levels + 1]: where each value of a ragged tensor lies. The outermost level comes first.
Expr ragged_indices(const std::vector<Rows>& levels, Expr value_count);

}  // namespace thaw::tf
