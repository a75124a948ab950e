// The special functions, as TensorFlow Probability uses them.
#include "ops/special.h"

#include <numbers>

#include "frontends/tensorflow/translate/table.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using Kind = ops::Special::Kind;

Expr apply(Kind kind, Exprs arguments) {
  const DType dtype = arguments[0].dtype();
  require(is_float(dtype), ErrorKind::Unsupported, "{} is not supported here", dtype);
  Expr shape = shape_of(arguments[0]);
  for (const Expr& argument : arguments) shape = emit(ops::BroadcastShapes{}, {shape, shape_of(argument)});
  for (Expr& argument : arguments) argument = broadcast_to(cast(argument, DType::Float64), shape);
  return cast(emit(ops::Special{kind}, arguments), dtype);
}

Results inverse_error_function(Context& c) {
  const Expr x = c.input(0);
  return cast(apply(Kind::Ndtri, {cast(x, DType::Float64) * 0.5 + 0.5}) / std::numbers::sqrt2, x.dtype());
}

}  // namespace

void add_special_ops(Table& table) {
  for (int number = 0; number <= static_cast<int>(Kind::Betainc); ++number) {
    const ops::Special op{static_cast<Kind>(number)};
    table.add(op.name(), [op](Context& c) { return apply(op.kind, c.inputs(0, op.input_count())); });
  }
  table.add("Erfinv", inverse_error_function);
}

}  // namespace thaw::tf
