#include "ops/list.h"

#include "frontends/tensorflow/translate/attribute_check.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

Expr length_of(Expr list) { return emit(ops::ListLength{}, {list}); }

Expr at_least(Expr list, Expr length) {
  return emit(ops::ListResize{}, {list, binary(Maximum, length_of(list), length)});
}

Expr reserve(Context& c, Expr length, Expr element_shape) {
  return emit(ops::ListReserve{carried_dtype(c.attrs().data_type("element_dtype"))}, {length, element_shape});
}

/// The list first grows to hold every index.
Expr scatter(Expr list, Expr x, Expr indices) {
  const Expr last = reduce(ops::Reduce::Kind::Max, concat({indices, list.with(vector_tensor<int32_t>({-1}))}, 0), {0});
  return emit(ops::ListScatter{}, {at_least(list, last + 1), indices, x});
}

Results set_item(Context& c) {
  const Expr list =
      c.attrs().flag("resize_if_index_out_of_bounds", false) ? at_least(c.input(0), c.input(1) + 1) : c.input(0);
  return emit(ops::ListSet{}, {list, c.input(1), c.input(2)});
}

Results push_back(Context& c) {
  require(c.input(1).dtype() != DType::List, ErrorKind::Unsupported,
          "lists of lists, as in the gradient of a loop inside a loop, are not supported");
  const Expr length = length_of(c.input(0));
  return emit(ops::ListSet{}, {emit(ops::ListResize{}, {c.input(0), length + 1}), length, c.input(1)});
}

Results pop_back(Context& c) {
  const Expr last = length_of(c.input(0)) - 1;
  return Exprs{emit(ops::ListResize{}, {c.input(0), last}),
               emit(ops::ListGet{.checks_hint = false}, {c.input(0), last, c.input(1)})};
}

/// TensorFlow gives the shape that the list was declared with, and thaw keeps only one that fits its elements. That is
/// as good for a gradient, which declares another list with it.
Results element_shape(Context& c) {
  const Type& type = c.input(0).type();
  require(type.list != nullptr, "expected a list, but got {}", type);
  require(c.name().find("gradient") != std::string::npos, ErrorKind::Unsupported,
          "a list's declared shape is supported only within a gradient");
  return cast(c.constant(ops::as_hint(type.list->element_shape)), c.attrs().dtype("shape_type"));
}

}  // namespace

void add_list_ops(Table& table) {
  table.add("TensorListReserve", [](Context& c) { return reserve(c, c.input(1), c.input(0)); });
  table.add("EmptyTensorList", [](Context& c) { return reserve(c, c.input(0).integer(0), c.input(0)); });
  table.add_same("TensorListFromTensor", ops::ListFromTensor{}, 1);
  table.add_same("TensorListLength", ops::ListLength{}, 1);
  table.add("TensorListElementShape", element_shape);
  table.add_same("TensorListResize", ops::ListResize{}, 2);
  table.add_same("TensorListGetItem TensorListGather", ops::ListGet{}, 3);
  table.add("TensorListStack", [](Context& c) {
    return emit(ops::ListGet{}, {c.input(0), range_to(length_of(c.input(0))), c.input(1)});
  });
  table.add("TensorListSetItem", set_item);
  table.add("TensorListPushBack", push_back);
  table.add("TensorListPopBack", pop_back);
  table.add("TensorListScatter TensorListScatterV2", [](Context& c) {
    const Expr length = c.input_count() > 3 ? binary(Maximum, c.input(3), 0) : c.input(0).integer(0);
    return scatter(reserve(c, length, c.input(2)), c.input(0), c.input(1));
  });
  table.add("TensorListScatterIntoExistingList",
            [](Context& c) { return scatter(c.input(0), c.input(1), c.input(2)); });
  table.add("TensorListSplit", [](Context& c) { return emit(ops::ListSplit{}, {c.input(0), c.input(2)}); });
  table.add("TensorListConcat", [](Context& c) {
    return emit_all(ops::ListConcat{}, {c.input(0), c.constant(ops::as_hint(c.attrs().shape("element_shape")))});
  });
  table.add("TensorListConcatV2", [](Context& c) {
    return emit_all(ops::ListConcat{},
                    c.inputs(0, c.input_count() < 3 || c.input(2).type().shape() == Shape{0} ? 2 : 3));
  });
}

}  // namespace thaw::tf
