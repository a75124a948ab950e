// Slices, gathers and scatters.
#include "frontends/tensorflow/translate/index.h"

#include "frontends/builders.h"
#include "ops/slice.h"

namespace thaw::tf {
namespace {

using Combine = ops::ScatterNd::Combine;

bool ignores_bad_indices(const Context& c) {
  enum class Policy : std::uint8_t { Unset, Default, Error, Ignore };
  return c.attrs().choice<Policy>("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}, "") == Policy::Ignore;
}

/// The sizes of x from the first axis that a row of the indices leaves out.
Expr slice_shape(Expr x, Expr indices) {
  return emit(ops::Slice{}, {shape_of(x), slice(shape_of(indices), -1), x.ints({-1})});
}

/// For each row of the indices, whether it lies within x.
Expr are_within(Expr x, Expr indices) {
  using enum ops::Binary::Kind;
  const Expr wide = cast(indices, DType::Int64);
  const Expr sizes = emit(ops::Slice{}, {shape_of(x), x.ints({0}), slice(shape_of(indices), -1)});
  return reduce(ops::Reduce::Kind::Min, binary(And, binary(GreaterEqual, wide, 0), binary(Less, wide, sizes)), {-1});
}

Results gather_nd(Context& c) {
  const Expr x = c.input(0);
  const Expr indices = c.input(1);
  if (!ignores_bad_indices(c)) return emit(ops::GatherNd{}, {x, indices});
  const Expr is_good = are_within(x, indices);
  const Expr gathered = emit(ops::GatherNd{}, {x, select(expand_dims(is_good, -1), indices, 0)});
  return select(padded_to_rank(is_good, rank_of(gathered)), gathered, c.constant(Tensor(x.dtype(), {})));
}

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
  return cast(scatter_nd(c, Combine::Add, broadcast_to(updates.scalar(0), c.input(2)), c.input(0), updates), dtype);
}

template <Combine kCombine>
Results scatter_into_copy(Context& c) {
  return scatter_nd(c, kCombine, c.input(0), c.input(1), c.input(2));
}

Results one_hot(Context& c) {
  return select(frontends::is_class(c.input(0), c.input(1), c.attrs().integer("axis", -1)), c.input(2), c.input(3));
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

Expr scatter_nd(const Context& c, Combine combine, Expr x, Expr indices, Expr updates) {
  if (!ignores_bad_indices(c)) return emit(ops::ScatterNd{combine}, {x, indices, updates});
  const Expr is_good = reshape(are_within(x, indices), {-1});
  const Expr good = reshape(emit(ops::NonZero{}, {is_good}), {-1});
  const auto good_rows = [&](Expr rows, Expr row_shape) {
    return gather(reshape(rows, concat({shape_of(is_good), row_shape}, 0)), good);
  };
  return emit(ops::ScatterNd{combine},
              {x, good_rows(indices, slice(shape_of(indices), -1)), good_rows(updates, slice_shape(x, indices))});
}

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
  table.add("GatherNd", gather_nd);
  table.add("ScatterNd", scatter_into_zeros);
  table.add("TensorScatterUpdate", scatter_into_copy<Combine::Replace>);
  table.add("TensorScatterAdd ScatterNdNonAliasingAdd", scatter_into_copy<Combine::Add>);
  table.add("TensorScatterSub", scatter_into_copy<Combine::Sub>);
  table.add("TensorScatterMax", scatter_into_copy<Combine::Max>);
  table.add("TensorScatterMin", scatter_into_copy<Combine::Min>);
  table.add_same("Where", ops::NonZero{}, 1);
  table.add("OneHot", one_hot);
  table.add("InvertPermutation", invert_permutation);
}

}  // namespace thaw::tf
