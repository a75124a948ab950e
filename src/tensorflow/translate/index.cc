// Slices, gathers and scatters.
#include "ops/gather.h"
#include "ops/slice.h"
#include "tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

using Combine = ops::ScatterNd::Combine;

Expr strided_slice(Context& c, Expr x) {
  const auto mask = [&](std::string_view name) { return c.attrs().integer(name, 0); };
  const ops::StridedSlice op{mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"),
                             mask("shrink_axis_mask")};
  return emit(op, {x, c.input(1), c.input(2), c.input(3)});
}

Expr update_strided_slice(Context& c, Expr x) {
  const Expr positions = strided_slice(c, reshape(range_to(size_of(x)), shape_of(x)));
  const Expr updates = broadcast_to(c.input(4), shape_of(positions));
  return reshape(emit(ops::ScatterNd{}, {reshape(x, {-1}), expand_dims(positions, -1), updates}), shape_of(x));
}

Results scatter_into_zeros(Context& c) {
  const DType dtype = c.input(1).dtype();
  const DType summed = dtype == DType::Bool ? DType::Int32 : dtype;
  const Expr updates = cast(c.input(1), summed);
  return cast(emit(ops::ScatterNd{Combine::Add}, {broadcast_to(updates.scalar(0), c.input(2)), c.input(0), updates}),
              dtype);
}

Results one_hot(Context& c) {
  const int64_t axis = c.attrs().integer("axis", -1);
  const Expr labels = expand_dims(cast(c.input(0), DType::Int64), axis);
  Expr classes = range_to(cast(c.input(1), DType::Int64));
  if (axis >= 0) classes = padded_to_rank(classes, rank_of(labels) - static_cast<double>(axis));
  return select(binary(ops::Binary::Kind::Equal, labels, classes), c.input(2), c.input(3));
}

Results unravel(Context& c) {
  const Expr sizes = padded_to_rank(c.input(1), rank_of(c.input(0)) + 1);
  const Expr strides =
      emit(ops::Cumulative{.product = true, .exclusive = true, .reverse = true}, {sizes, sizes.integer(0)});
  return binary(ops::Binary::Kind::FloorMod, c.input(0) / strides, sizes);
}

Results invert_permutation(Context& c) {
  const Expr order = c.input(0);
  return emit(ops::ScatterNd{}, {order, expand_dims(order, 1), range_to(cast(size_of(order), order.dtype()))});
}

}  // namespace

void add_index_ops(Table& table) {
  table.add_same("Slice", ops::Slice{}, 3);
  table.add("StridedSlice", [](Context& c) { return strided_slice(c, c.input(0)); });
  table.add("TensorStridedSliceUpdate", [](Context& c) { return update_strided_slice(c, c.input(0)); });
  table.add("StridedSliceGrad",
            [](Context& c) { return update_strided_slice(c, broadcast_to(c.input(4).scalar(0), c.input(0))); });
  table.add("UnravelIndex", unravel);
  table.add("Gather", [](Context& c) { return gather(c.input(0), c.input(1)); });
  table.add("GatherV2",
            [](Context& c) { return emit(ops::Gather{c.attrs().integer("batch_dims", 0)}, c.inputs(0, 3)); });
  table.add_same("GatherNd", ops::GatherNd{}, 2);
  table.add("ScatterNd", scatter_into_zeros);
  table.add_same("TensorScatterUpdate", ops::ScatterNd{Combine::Replace}, 3);
  table.add_same("TensorScatterAdd ScatterNdNonAliasingAdd", ops::ScatterNd{Combine::Add}, 3);
  table.add_same("TensorScatterSub", ops::ScatterNd{Combine::Sub}, 3);
  table.add_same("TensorScatterMax", ops::ScatterNd{Combine::Max}, 3);
  table.add_same("TensorScatterMin", ops::ScatterNd{Combine::Min}, 3);
  table.add_same("Where", ops::NonZero{}, 1);
  table.add("OneHot", one_hot);
  table.add("InvertPermutation", invert_permutation);
}

}  // namespace thaw::tf
