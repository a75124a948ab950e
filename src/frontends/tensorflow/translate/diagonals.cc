// Bands and diagonals of matrices.

#include "frontends/tensorflow/translate/table.h"
#include "ops/diagonal.h"

namespace thaw::tf {
namespace {

using namespace ops;
using enum Binary::Kind;

/// The first versions know only the main diagonal, the second pad every diagonal behind, and the third have `align`.
template <int kVersion>
Band band_of(const Context& c, size_t input) {
  if (kVersion == 1) return {};
  const Ints k = c.constant_ints(input);
  require(k.size() == 1 || k.size() == 2, "k must be one or two numbers, not {}", k);
  require(std::in_range<int32_t>(k.front()) && std::in_range<int32_t>(k.back()), "there are no diagonals {}", k);
  const std::string align = kVersion == 2 ? "LEFT_LEFT" : c.attrs().string("align", "RIGHT_LEFT");
  return {k.front(), k.back(), align.starts_with("RIGHT"), align.ends_with("RIGHT")};
}

Expr zero_like(Expr x) { return x.with(Tensor(x.dtype(), Shape{})); }

Expr square_from_diagonal(Expr diagonal) {
  const Expr shape = concat({shape_of(diagonal), slice(shape_of(diagonal), -1)}, 0);
  return emit(SetDiagonals{}, {broadcast_to(zero_like(diagonal), shape), diagonal});
}

template <int kVersion>
Results matrix_diag_part(const Context& c) {
  const Expr x = c.input(0);
  return emit_all(GetDiagonals{band_of<kVersion>(c, 1)}, {x, kVersion == 1 ? zero_like(x) : c.input(2)});
}

template <int kVersion>
Results matrix_set_diag(const Context& c) {
  return emit_all(SetDiagonals{band_of<kVersion>(c, 2)}, {c.input(0), c.input(1)});
}

/// A size of -1 is the least that holds the band. Where both are, the matrix is square.
template <int kVersion>
Results matrix_diag(const Context& c) {
  const Expr packed = c.input(0);
  if (kVersion == 1) return square_from_diagonal(packed);
  const Band band = band_of<kVersion>(c, 1);
  const int64_t more_rows = -std::min<int64_t>(band.upper, 0);
  const int64_t more_columns = std::max<int64_t>(band.lower, 0);
  const Expr rows = cast(c.input(2), DType::Int64);
  const Expr columns = cast(c.input(3), DType::Int64);
  const Expr square = binary(Less, binary(Maximum, rows, columns), 0);
  const auto size = [&](Expr given, int64_t more) {
    const Expr extra = select(square, given.integer(std::max(more_rows, more_columns)), given.integer(more));
    return expand_dims(select(binary(Less, given, 0), dim_of(packed, -1) + extra, given), 0);
  };
  const Expr batch = slice(shape_of(packed), 0, band.lower == band.upper ? -1 : -2);
  const Expr shape = concat({batch, size(rows, more_rows), size(columns, more_columns)}, 0);
  return emit_all(SetDiagonals{band}, {broadcast_to(c.input(4), shape), packed});
}

/// [a, b] -> [a, b, a, b]
Results diag(const Context& c) {
  const Expr x = c.input(0);
  return reshape(square_from_diagonal(reshape(x, Ints{-1})), concat({shape_of(x), shape_of(x)}, 0));
}

Results diag_part(const Context& c) {
  const Expr x = c.input(0);
  const Expr half = split(shape_of(x), 0, 2).front();
  const Expr side = reduce(Reduce::Kind::Prod, half, {0});
  return reshape(emit(GetDiagonals{}, {reshape(x, stack({side, side})), zero_like(x)}), half);
}

Results matrix_band_part(const Context& c) {
  const Expr x = c.input(0);
  const Expr below = expand_dims(range_to(dim_of(x, -2)), 1) - range_to(dim_of(x, -1));
  const auto within = [](Expr distance, Expr limit) {  // A negative limit is none.
    return binary(Or, binary(Less, limit, 0), binary(LessEqual, distance, cast(limit, DType::Int64)));
  };
  return select(binary(And, within(below, c.input(1)), within(0 - below, c.input(2))), x, zero_like(x));
}

}  // namespace

void add_diagonal_ops(Table& table) {
  table.add("Diag", diag);
  table.add("DiagPart", diag_part);
  table.add("MatrixBandPart", matrix_band_part);
  table.add("MatrixDiag", matrix_diag<1>);
  table.add("MatrixDiagPart", matrix_diag_part<1>);
  table.add("MatrixDiagPartV2", matrix_diag_part<2>);
  table.add("MatrixDiagPartV3", matrix_diag_part<3>);
  table.add("MatrixDiagV2", matrix_diag<2>);
  table.add("MatrixDiagV3", matrix_diag<3>);
  table.add("MatrixSetDiag", matrix_set_diag<1>);
  table.add("MatrixSetDiagV2", matrix_set_diag<2>);
  table.add("MatrixSetDiagV3", matrix_set_diag<3>);
}

}  // namespace thaw::tf
