#pragma once

// Formulas for rows of different lengths, which the ragged, sparse and tf.Example ops share. All counts are int64.

#include "frontends/rows.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {

using frontends::check;
using frontends::largest_count;
using frontends::Rows;
using frontends::wide;

/// The positions at which a vector is true.
Expr positions_of(Expr mask);
/// [count, rank]: the index of each element of a tensor of this shape, in order.
Expr all_indices(Expr shape);
/// The first `count` of the elements of x, and then of `filler`.
Expr first_or(Expr x, Expr count, Expr filler);

/// [values, levels + 1]: where each value of a ragged tensor lies. The outermost level comes first.
Expr ragged_indices(const std::vector<Rows>& levels, Expr value_count);

}  // namespace thaw::tf
