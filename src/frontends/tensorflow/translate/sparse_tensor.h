#pragma once

#include "frontends/tensorflow/translate/rows.h"

namespace thaw::tf {

struct SparseTensor {
  Expr indices;
  Expr values;
  Expr shape;

  /// From three inputs in a row.
  static SparseTensor at(const Context& c, size_t first) {
    return SparseTensor{c.input(first), c.input(first + 1), c.input(first + 2)}.checked();
  }
  /// With an entry for every element.
  static SparseTensor of_dense(Expr x) { return {all_indices(shape_of(x)), reshape(x, {-1}), shape_of(x)}; }

  /// Itself. The run fails unless its three parts fit each other.
  SparseTensor checked() const;
  void check_bounds() const;
  /// Fails the run unless the indices rise, with none repeated.
  void check_order() const;

  Expr column(int64_t axis) const { return gather(indices, indices.integer(axis), 1); }
  Expr size(int64_t axis) const { return gather(shape, shape.integer(axis)); }
  SparseTensor picked(Expr positions) const { return {gather(indices, positions), gather(values, positions), shape}; }
  Exprs parts() const { return {indices, values, shape}; }
};

/// The distinct rows of some indices.
struct Groups {
  /// In ascending order.
  Expr indices;
  /// The group of each of the original rows.
  Expr ids;

  static Groups of(Expr indices);
  Expr sum(Expr values) const;
  Expr max(Expr values) const;
};

}  // namespace thaw::tf
