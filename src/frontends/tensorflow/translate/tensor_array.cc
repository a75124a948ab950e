// TensorFlow 1's TensorArray. Each op takes a handle first and a flow last. Usually the flow is the list itself, and
// the handle goes unread. The handle of an array that tensor_arrays.h marks is a variable, which holds the list.
#include "frontends/tensorflow/control_flow/tensor_arrays.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/list.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

Expr hint(const Context& c, const PartialShape& shape) { return c.constant(ops::as_hint(shape)); }

Results declare(Context& c) {
  const ops::ListReserve op{c.attrs().dtype("dtype"), c.attrs().flag("dynamic_size", false)};
  const Expr list = emit(op, {c.input(0), hint(c, c.attrs().shape("element_shape"))});
  if (!c.attrs().has(kUnthreaded)) return Exprs{list.integer(0), list};
  Translation& translation = c.scope().translation();
  Variable& array = translation.declare(
      {{.kind = Variable::Kind::TensorArray, .name = translation.unique_name(c.name())}, c.name(), DType::List});
  c.scope().write(array, {list.value()});
  return Bindings{{.variable = &array}, {c.constant(scalar_tensor(0.0F)).value()}};
}

/// `compute` gets the list. Where the op `writes`, its result is the new one.
Translator with_list(bool writes, Results (*compute)(Context&, Expr)) {
  return [=](Context& c) -> Results {
    Scope& scope = c.scope();
    Variable* array = c.binding(0).variable;
    require(!array || array->is(Variable::Kind::TensorArray), "its handle is that of no TensorArray");
    const Binding flow = c.binding(c.input_count() - 1);
    Bindings inputs;
    for (const Binding& binding : c.bindings()) inputs.push_back(scope.resolve(binding));
    const Obstacle* obstacle = scope.translation().join(inputs);
    if (obstacle) {
      // Unasked, these would be refused, and would hide the true cause.
      for (const char* name : {"element_shape", "element_shape_except0"}) c.attrs().shape(name);
    }
    // Concat has two outputs.
    Bindings results =
        obstacle ? Bindings(2, {.obstacle = obstacle}) : compute(c, c.input(array ? 0 : c.input_count() - 1)).bindings;
    if (!array || !writes) return results;
    scope.write(*array, results[0]);
    return Bindings{flow};
  };
}

Results write(Context& c, Expr list) { return emit(ops::ListSet{}, {list, c.input(1), c.input(2)}); }

Results scatter(Context& c, Expr list) { return emit(ops::ListScatter{}, {list, c.input(1), c.input(2)}); }

Results split_into(Context& c, Expr list) {
  return emit(ops::ListSplit{list.type().list && list.type().list->grows}, {c.input(1), c.input(2)});
}

Results read(Context& c, Expr list) {
  return emit(ops::ListGet{}, {list, c.input(1), hint(c, c.attrs().shape("element_shape"))});
}

Results join_elements(Context& c, Expr list) {
  const PartialShape rest = c.attrs().shape("element_shape_except0");
  return emit_all(ops::ListConcat{}, {list, hint(c, rest ? PartialShape(ops::joined({-1}, *rest)) : rest)});
}

Results length(Context& /*c*/, Expr list) { return emit(ops::ListLength{}, {list}); }

}  // namespace

void add_tensor_array_ops(Table& table) {
  table.add("TensorArrayV3", declare);
  table.add_with_bindings("TensorArrayWriteV3", with_list(true, write));
  table.add_with_bindings("TensorArrayScatterV3", with_list(true, scatter));
  table.add_with_bindings("TensorArraySplitV3", with_list(true, split_into));
  table.add_with_bindings("TensorArrayReadV3 TensorArrayGatherV3", with_list(false, read));
  table.add_with_bindings("TensorArrayConcatV3", with_list(false, join_elements));
  table.add_with_bindings("TensorArraySizeV3", with_list(false, length));
  table.add_with_bindings("TensorArrayCloseV3", [](Context&) { return Results(); });
}

}  // namespace thaw::tf
