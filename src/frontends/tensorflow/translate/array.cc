// Constants, shapes, and ops that rearrange elements.
#include "core/spending.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/blocks.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/rules.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

DType index_type(const Context& c) { return c.attrs().dtype("out_type", DType::Int32); }

Results shapes(Context& c) {
  Exprs results;
  for (const Expr& x : c.inputs()) results.push_back(emit(ops::ShapeOf{index_type(c)}, {x}));
  return results;
}

Results ensure_shape(Context& c) {
  const PartialShape shape = c.attrs().shape("shape");
  return shape ? emit(ops::EnsureShape{*shape}, {c.input(0)}) : c.input(0);
}

Results linear_space(Context& c) {
  const Expr start = c.input(0);
  const Expr stop = c.input(1);
  const Expr steps = range_to(c.input(2));
  const Expr last = binary(Maximum, c.input(2) - 1, 1);
  return select(binary(Equal, steps, last), stop,
                start + (stop - start) / cast(last, start.dtype()) * cast(steps, start.dtype()));
}

void add_shape_ops(Table& table) {
  table.add("Const HostConst",
            [](Context& c) { return c.constant(c.scope().translation().shared(c.attrs().tensor("value"))); });
  table.add(
      "StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst DebugIdentity DebugIdentityV2 "
      "DebugGradientIdentity",
      [](Context& c) { return c.input(0); });
  table.add("Shape ShapeN", shapes);
  table.add("Size", [](Context& c) { return cast(size_of(c.input(0)), index_type(c)); });
  table.add("Rank", [](Context& c) { return cast(rank_of(c.input(0)), DType::Int32); });
  table.add("EnsureShape", ensure_shape);
  table.add_same("Reshape", ops::Reshape{}, 2);
  table.add_same("ExpandDims", ops::ExpandDims{}, 2);
  table.add("Squeeze", [](Context& c) { return squeeze(c.input(0), c.attrs().ints("squeeze_dims")); });
  table.add_same("BroadcastArgs", ops::BroadcastShapes{}, 2);

  table.add_same("Range", ops::Range{}, 3);
  table.add("LinSpace", linear_space);
  table.add_same("BroadcastTo", ops::Broadcast{}, 2);
  table.add("Fill", [](Context& c) { return broadcast_to(reshape(c.input(1), Ints{}), c.input(0)); });
  table.add("Empty",
            [](Context& c) { return broadcast_to(c.constant(Tensor(c.attrs().dtype("dtype"), {})), c.input(0)); });
  table.add("ZerosLike", [](Context& c) {
    if (c.input(0).dtype() == DType::List) return emit(ops::ListZeros{}, {c.input(0)});
    return broadcast_to(c.constant(Tensor(c.input(0).dtype(), {})), shape_of(c.input(0)));
  });
  table.add("OnesLike", [](Context& c) { return broadcast_to(c.input(0).scalar(1), shape_of(c.input(0))); });
}

Results unpack(Context& c) {
  const int64_t axis = c.attrs().integer("axis", 0);
  if (c.attrs().integer("num") == 0) return {};
  Exprs parts = split(c.input(0), axis, c.attrs().integer("num"));
  for (Expr& item : parts) item = squeeze(item, {axis});
  return parts;
}

Results mirror_pad(Context& c) {
  const std::string mode = c.attrs().string("mode");
  require(mode == "REFLECT" || mode == "SYMMETRIC", ErrorKind::Unsupported, "the mode '{}' is not supported", mode);
  return emit(ops::Pad{mode == "REFLECT" ? ops::Pad::Mode::Reflect : ops::Pad::Mode::Symmetric}, c.inputs(0, 2));
}

Results roll(Context& c) {
  constexpr int64_t kNodesForAxis = 8;
  Expr x = c.input(0);
  const Expr shifts = reshape(cast(c.input(1), DType::Int64), {-1});
  const Expr axes = binary(FloorMod, reshape(cast(c.input(2), DType::Int64), {-1}), rank_of(x));
  const Dim count = ops::agreed(shifts.type().dim(0), axes.type().dim(0), "the number of axes");
  require(count.is_number(), "the number of axes must be known when the model is loaded");
  count_nodes(std::min(count.number(), kMostElements) * kNodesForAxis);
  for (int64_t i = 0; i < count.number(); ++i) {
    const Expr axis = gather(axes, x.integer(i));
    const Expr size = gather(shape_of(x), axis);
    x = emit(ops::Gather{},
             {x, binary(FloorMod, range_to(size) - gather(shifts, x.integer(i)), binary(Maximum, size, 1)), axis});
  }
  return x;
}

/// Its input has an entry for each axis, or for each spatial one.
Results reorder_for_format(Context& c) {
  std::string from = c.attrs().string("src_format", "NHWC");
  std::string to = c.attrs().string("dst_format", "NCHW");
  const Dim count = c.input(0).type().dim(0);
  require(count.is_number(), "the length of its input must be known when the model is loaded");
  if (count != std::ssize(from)) {
    for (std::string* format : {&from, &to})
      std::erase_if(*format, [](char axis) { return axis == 'N' || axis == 'C'; });
  }
  Ints order;
  for (const char axis : to) order.push_back(static_cast<int64_t>(from.find(axis)));
  return gather(c.input(0), c.input(0).ints(order));
}

template <class BlockOp>
Results with_square_block(Context& c) {
  return emit(BlockOp{}, {c.input(0), c.input(0).ints(Ints(2, c.attrs().integer("block_size"))), c.input(1)});
}

}  // namespace

void add_array_ops(Table& table) {
  add_shape_ops(table);
  table.add_same("Transpose", ops::Transpose{}, 2);
  table.add("ConjugateTranspose", [](Context& c) { return conjugate(emit(ops::Transpose{}, c.inputs(0, 2))); });
  table.add("Concat", [](Context& c) { return emit(ops::Concat{}, c.inputs()); });
  table.add("ConcatV2", [](Context& c) {
    const Exprs inputs = c.inputs();
    return emit(ops::Concat{}, ops::joined({inputs.back()}, ops::part(inputs, 0, -1)));
  });
  table.add("Pack", [](Context& c) { return stack(c.inputs(), c.attrs().integer("axis", 0)); });
  table.add("ParallelConcat", [](Context& c) { return concat(c.inputs(), 0); });
  table.add("Unpack", unpack);
  table.add("Split", [](Context& c) {
    return emit_all(ops::Split{c.attrs().integer("num_split")}, {c.input(1), c.input(0)});
  });
  table.add("SplitV", [](Context& c) {
    return emit_all(ops::Split{c.attrs().integer("num_split")}, {c.input(0), c.input(2), c.input(1)});
  });
  table.add_same("Tile", ops::Tile{}, 2);
  table.add_same("Pad", ops::Pad{}, 2);
  table.add_same("PadV2", ops::Pad{}, 3);
  table.add("MirrorPad", mirror_pad);
  table.add_same("ReverseV2", ops::Reverse{}, 2);
  table.add("Reverse", [](Context& c) {
    return emit(ops::Reverse{}, {c.input(0), reshape(emit(ops::NonZero{}, {c.input(1)}), {-1})});
  });
  table.add("ReverseSequence", [](Context& c) {
    return emit(ops::ReverseSequence{c.attrs().integer("batch_dim", 0), c.attrs().integer("seq_dim")}, c.inputs(0, 2));
  });
  table.add("Roll", roll);
  table.add("DataFormatVecPermute", reorder_for_format);
  table.add_same("SpaceToBatchND", ops::SpaceToBatch{}, 3);
  table.add_same("BatchToSpaceND", ops::BatchToSpace{}, 3);
  table.add("SpaceToBatch", with_square_block<ops::SpaceToBatch>);
  table.add("BatchToSpace", with_square_block<ops::BatchToSpace>);
}

}  // namespace thaw::tf
