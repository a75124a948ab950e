// A variable that nothing writes is a constant. One that is written is state: each write gives it a new value.
#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/index.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using Combine = ops::ScatterNd::Combine;

Results declare_variable(Context& c) {
  PartialShape shape = c.attrs().shape("shape");
  if (c.op() == "Variable" && shape && shape->empty()) shape.reset();  // The oldest op writes an unknown shape so.
  Variable::Id id = Variable::Id::of(c.op(), c.name(), c.attrs());
  if (id.name == Variable::Id::kAnonymous) id.name = c.scope().translation().unique_name(c.name());
  return Bindings{{.variable = &c.scope().translation().declare({id, c.name(), c.attrs().dtype("dtype"), shape})}};
}

/// A run cannot tell an earlier run's write from none, so there a variable must have a value.
Results is_initialized(Context& c) {
  Translation& translation = c.scope().translation();
  Variable* variable = c.binding(0).variable;
  if (translation.is_loading() && variable)
    return c.constant(scalar_tensor(translation.loader().is_initialized(*variable, c.scope())));
  const Binding value = c.scope().resolve(c.binding(0));
  return value.obstacle ? Results(Bindings{value}) : c.constant(scalar_tensor(true));
}

/// For an op that gives the variable at input 0 the value that `compute` makes.
Translator writing(std::function<Expr(Context&)> compute) {
  return [compute = std::move(compute)](Context& c) -> Results {
    Variable* variable = c.binding(0).variable;
    require(variable != nullptr,
            "it writes to a tensor that is no variable; the graph may have been frozen in training mode");
    Bindings values;
    for (size_t i = 1; i < c.input_count(); ++i) values.push_back(c.scope().resolve(c.binding(i)));
    Binding result{.obstacle = c.scope().translation().join(values)};
    if (!result.obstacle) {
      const Expr value = compute(c);
      require(value.dtype() == variable->dtype, "the variable is {}, but is given {}", variable->dtype, value.type());
      // A loaded value's shape is checked when it has been computed.
      const bool checks = variable->shape && !c.scope().translation().is_loading();
      result.value = (checks ? emit(ops::EnsureShape{*variable->shape}, {value}) : value).value();
    }
    c.scope().write(*variable, result);
    return Bindings{c.binding(0)};
  };
}

/// `by_rows` is for indices that each pick a row, and whose updates may be one scalar.
Translator scattering(Combine combine, bool by_rows) {
  return writing([=](Context& c) {
    if (!by_rows) return scatter_nd(c, combine, c.input(0), c.input(1), c.input(2));
    const Expr shape = concat({shape_of(c.input(1)), slice(shape_of(c.input(0)), 1)}, 0);
    return emit(ops::ScatterNd{combine}, {c.input(0), expand_dims(c.input(1), -1), broadcast_to(c.input(2), shape)});
  });
}

Results gather_rows(Context& c) {
  const int64_t batch_dims = c.attrs().integer("batch_dims", 0);
  return emit(ops::Gather{batch_dims}, {c.input(0), c.input(1), c.input(1).integer(batch_dims)});
}

}  // namespace

void add_variable_ops(Table& table) {
  table.add("Variable VariableV2 VarHandleOp", declare_variable);
  table.add("ReadVariableOp", [](Context& c) { return c.input(0); });
  table.add_with_bindings("VarIsInitializedOp IsVariableInitialized", is_initialized);
  table.add("VariableShape",
            [](Context& c) { return emit(ops::ShapeOf{c.attrs().dtype("out_type", DType::Int32)}, {c.input(0)}); });
  table.add("ResourceGather", gather_rows);
  table.add_same("ResourceGatherNd", ops::GatherNd{}, 2);
  table.add_with_bindings("DisableCopyOnRead", [](Context&) { return Results(); });

  table.add_with_bindings("Assign AssignVariableOp", writing([](Context& c) { return c.input(1); }));
  table.add_with_bindings("AssignAdd AssignAddVariableOp", writing([](Context& c) { return c.input(0) + c.input(1); }));
  table.add_with_bindings("AssignSub AssignSubVariableOp", writing([](Context& c) { return c.input(0) - c.input(1); }));
  for (const auto& [name, combine] :
       std::initializer_list<std::pair<std::string_view, Combine>>{{"Update", Combine::Replace},
                                                                   {"Add", Combine::Add},
                                                                   {"Sub", Combine::Sub},
                                                                   {"Max", Combine::Max},
                                                                   {"Min", Combine::Min}}) {
    table.add_with_bindings(text("Scatter{0} ResourceScatter{0}", name), scattering(combine, true));
    table.add_with_bindings(text("ScatterNd{0} ResourceScatterNd{0}", name), scattering(combine, false));
  }
  table.add_with_bindings("ScatterMul ResourceScatterMul", scattering(Combine::Mul, true));
}

}  // namespace thaw::tf
