// Bands of matrices, and Einstein sums that take or make a diagonal.

#include "export/lower/rules.h"
#include "ops/diagonal.h"
#include "ops/matmul.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;

/// The last two axes of the matrices, as int32.
struct Matrices {
  explicit Matrices(Expr x)
      : rows(as_int32(dim_of(x, x.type().rank() - 2))), columns(as_int32(dim_of(x, x.type().rank() - 1))) {}

  Expr length_of(Expr diagonal) const { return smaller(rows + smaller(diagonal, 0), columns - larger(diagonal, 0)); }
  Expr longest_in(const ops::Band& band) const {
    return smaller(rows + std::min<int64_t>(band.upper, 0), columns - std::max<int64_t>(band.lower, 0));
  }
  /// The padding in front of a diagonal of the packed band.
  Expr skip_of(Expr diagonal, const ops::Band& band) const {
    const Expr is_padded =
        select(less(0, diagonal), rows.scalar(band.pad_front_above ? 1 : 0), band.pad_front_below ? 1 : 0);
    return (longest_in(band) - length_of(diagonal)) * is_padded;
  }

  Expr rows;
  Expr columns;
};

/// The axes from `first` on become one. It gets one more element, so that place 0 can always be read.
Expr merged_from(Expr x, int64_t first) {
  const Expr size = expand_dims(size_between(x, first, x.type().rank()), 0);
  return padded_after(reshape(x, concat({slice(shape_of(x), 0, first), size}, 0)), first, x.integer(1));
}

Expr from_get_diagonals(const ops::GetDiagonals& op, const In& in) {
  const ops::Band& band = op.band;
  const Matrices matrices(in[0]);
  const int64_t axis = in[0].type().rank() - 2;
  const Expr diagonal = band.lower == band.upper
                            ? matrices.rows.scalar(band.upper)
                            : expand_dims(band.upper - as_int32(counting(in[0], band.upper - band.lower + 1)), 1);
  const Expr step = range_to(matrices.longest_in(band)) - matrices.skip_of(diagonal, band);
  const Expr is_inside = both(at_most(0, step), less(step, matrices.length_of(diagonal)));
  const Expr place = (step - smaller(diagonal, 0)) * matrices.columns + step + larger(diagonal, 0);
  const Expr elements = gather(merged_from(in[0], axis), place * as_int32(is_inside), axis);
  return band.lower == band.upper ? elements : select(is_inside, elements, in[1]);
}

Expr from_set_diagonals(const ops::SetDiagonals& op, const In& in) {
  const ops::Band& band = op.band;
  const Matrices matrices(in[0]);
  const int64_t axis = in[0].type().rank() - 2;
  const Expr row = expand_dims(range_to(matrices.rows), 1);
  const Expr column = range_to(matrices.columns);
  const Expr diagonal = column - row;
  const Expr is_inside = both(at_most(band.lower, diagonal), at_most(diagonal, band.upper));
  const Expr place =
      (band.upper - diagonal) * matrices.longest_in(band) + matrices.skip_of(diagonal, band) + smaller(row, column);
  return select(is_inside, gather(merged_from(in[1], axis), place * as_int32(is_inside), axis), in[0]);
}

/// The places of the first label that repeats.
std::optional<std::pair<int64_t, int64_t>> first_repeat(const std::string& labels) {
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (const size_t earlier = labels.find(labels[axis]); earlier != axis) return std::pair(earlier, axis);
  }
  return std::nullopt;
}

/// The diagonal of two axes, as the last axis.
Expr diagonal_of(Expr x, int64_t first, int64_t second) {
  const int64_t rank = x.type().rank();
  Ints order = iota(rank);
  std::erase_if(order, [&](int64_t axis) { return axis == first || axis == second; });
  return emit(ops::GetDiagonals{}, {transpose(x, ops::joined(order, {first, second})), x.scalar(0)});
}

/// x with a new axis `second`, and zeros off its diagonal with the axis `first`.
Expr on_diagonal(Expr x, int64_t first, int64_t second) {
  const int64_t rank = x.type().rank() + 1;
  const auto steps_along = [&](int64_t axis) {
    Exprs sizes(rank, x.integer(1));
    sizes[axis] = dim_of(x, first);
    return reshape(range_to(as_int32(sizes[axis])), stack(sizes));
  };
  return select(equal(steps_along(first), steps_along(second)), expand_dims(x, second), 0);
}

// The diagonals are taken before and made after a sum without repeated labels, which becomes a MatMul.
Expr from_einsum(const ops::Einsum& op, const In& in) {
  Ints ranks;
  for (const Expr& x : in) ranks.push_back(x.type().rank());
  ops::Einsum::Labels terms = op.labels(ranks);
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string seen;
  const auto spelled = [&](std::string labels) {
    for (char& label : labels) {
      if (seen.find(label) == std::string::npos) seen += label;
      require(seen.size() <= kLetters.size(), "it has too many axes");
      label = kLetters[seen.find(label)];
    }
    return labels;
  };
  Exprs inputs = in;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::string& labels = terms.inputs[i];
    while (const auto axes = first_repeat(labels)) {
      inputs[i] = diagonal_of(inputs[i], axes->first, axes->second);
      labels += labels[axes->first];
      labels.erase(axes->second, 1).erase(axes->first, 1);
    }
    labels = spelled(labels);
  }
  std::string distinct = terms.output;
  while (const auto axes = first_repeat(distinct)) distinct.erase(axes->second, 1);
  Expr result = emit(ops::Einsum{text("{}->{}", join(terms.inputs, ","), spelled(distinct))}, inputs);
  for (size_t axis = 0; axis < terms.output.size(); ++axis) {
    if (const size_t earlier = terms.output.find(terms.output[axis]); earlier != axis)
      result = on_diagonal(result, earlier, axis);
  }
  return result;
}

}  // namespace

Rules diagonal_rules() { return {rule(from_get_diagonals), rule(from_set_diagonals), rule(from_einsum)}; }

}  // namespace thaw::exporting
