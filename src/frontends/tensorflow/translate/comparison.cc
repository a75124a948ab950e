#include "frontends/tensorflow/translate/calls.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/broadcastable.h"

namespace thaw::tf {
namespace {

using ops::Binary;
using enum Binary::Kind;

/// Python's `==` and `!=` ask for one scalar, and no error, where the shapes do not broadcast.
template <Binary::Kind kKind>
Results equality(Context& c) {
  const Exprs operands = c.inputs(0, 2);
  if (c.attrs().flag("incompatible_shape_error", true)) return emit(Binary{kKind}, operands);
  const Callee compare = [](Scope& scope, const Bindings& given) {
    return Results(emit(Binary{kKind}, {{scope.builder(), given[0].value}, {scope.builder(), given[1].value}}))
        .bindings;
  };
  const Callee differ = [](Scope& scope, const Bindings&) {
    return Bindings{{scope.builder().constant(scalar_tensor(kKind == NotEqual))}};
  };
  return emit_if(c.scope(), {emit(ops::Broadcastable{}, operands).value()}, compare, differ,
                 Results(operands).bindings);
}

}  // namespace

void add_comparison_ops(Table& table) {
  for (const Binary::Kind kind : {Less, LessEqual, Greater, GreaterEqual})
    table.add_same(Binary{kind}.name(), Binary{kind}, 2);
  table.add("Equal", equality<Equal>);
  table.add("NotEqual", equality<NotEqual>);
  table.add("ApproximateEqual", [](Context& c) {
    return binary(Less, unary(ops::Unary::Kind::Abs, c.input(0) - c.input(1)), c.attrs().real("tolerance", 1e-5F));
  });
}

}  // namespace thaw::tf
