#include "ops/linear_algebra.h"

#include "frontends/tensorflow/translate/table.h"
#include "ops/control.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

/// True where row and column of a matrix of this side compare so.
Expr mask(ops::Binary::Kind comparison, Expr matrices) {
  const Expr positions = range_to(dim_of(matrices, -1));
  return binary(comparison, expand_dims(positions, 1), positions);
}

Expr solve(const Context& c, Expr a, Expr b) {
  if (c.attrs().flag("adjoint", false)) {
    const Expr axes = range_to(rank_of(a));
    a = emit(ops::Transpose{}, {a, concat({slice(axes, 0, -2), slice(axes, -1), slice(axes, -2, -1)}, 0)});
  }
  const Expr batch = emit(ops::BroadcastShapes{}, {slice(shape_of(a), 0, -2), slice(shape_of(b), 0, -2)});
  const auto stretched = [&](Expr x) { return broadcast_to(x, concat({batch, slice(shape_of(x), -2)}, 0)); };
  return emit(ops::Solve{}, {stretched(a), stretched(b)});
}

Results cross(Context& c) {
  const auto turned = [&](size_t input, const Ints& order) {
    const Expr x = c.input(input);
    emit_all(ops::Assert{"Cross takes vectors of three"}, {binary(Equal, dim_of(x, -1), 3)});
    return gather(x, x.ints(order), -1);
  };
  return turned(0, {1, 2, 0}) * turned(1, {2, 0, 1}) - turned(0, {2, 0, 1}) * turned(1, {1, 2, 0});
}

}  // namespace

void add_linear_algebra_ops(Table& table) {
  table.add("MatrixSolve", [](Context& c) { return solve(c, c.input(0), c.input(1)); });
  table.add("MatrixInverse",
            [](Context& c) { return solve(c, c.input(0), cast(mask(Equal, c.input(0)), c.input(0).dtype())); });
  table.add("MatrixTriangularSolve", [](Context& c) {
    const Expr triangle =
        select(mask(c.attrs().flag("lower", true) ? GreaterEqual : LessEqual, c.input(0)), c.input(0), 0);
    return solve(c, triangle, c.input(1));
  });
  table.add_same("MatrixDeterminant", ops::Determinant{}, 1);
  table.add_same("Cholesky", ops::Cholesky{}, 1);
  table.add("Cross", cross);
}

}  // namespace thaw::tf
