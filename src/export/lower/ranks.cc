// Ops on more axes than a runtime's kernel has, as the same ops on fewer.

#include "export/lower/rules.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/slice.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::stack;

/// x as [before, size, after] around one axis.
Expr in_three_axes(Expr x, int64_t axis) {
  return reshape(x, stack({size_between(x, 0, axis), dim_of(x, axis), size_between(x, axis + 1, x.type().rank())}));
}

/// The way back, for a result whose size along that axis may be another than x's.
Expr in_axes_of(Expr result, Expr x, int64_t axis) {
  const Expr shape = shape_of(x);
  return reshape(result, concat({slice(shape, 0, axis), slice(shape_of(result), 1, 2), slice(shape, axis + 1)}, 0));
}

Expr around_axis(Expr x, int64_t axis, const std::function<Expr(Expr)>& change) {
  return in_axes_of(change(in_three_axes(x, axis)), x, axis);
}

Expr concat_in_three_axes(const In& in) {
  const int64_t axis = fixed_axis(in[0].value(), in[1].type().rank());
  Exprs parts = ops::part<Expr>(in, 1);
  for (Expr& part : parts) part = in_three_axes(part, axis);
  return in_axes_of(concat(parts, 1), in[1], axis);
}

Exprs split_in_three_axes(const In& in) {
  const int64_t axis = fixed_axis(in[1].value(), in[0].type().rank());
  Exprs parts =
      emit_all(in.node->op(), ops::joined({in_three_axes(in[0], axis), in[0].integer(1)}, ops::part<Expr>(in, 2)));
  for (Expr& part : parts) part = in_axes_of(part, in[0], axis);
  return parts;
}

Expr reduce_axis_by_axis(const ops::Reduce& op, const In& in) {
  const Ints axes = distinct_axes(fixed_ints(in[1].value()), in[0].type().rank());
  Expr x = in[0];
  for (const int64_t axis : axes)
    x = around_axis(x, axis, [&](Expr lines) { return reduce(op.kind, lines, {1}, true); });
  return op.keep_dims || axes.empty() ? x : squeeze(x, axes);
}

Expr flat_elementwise(const In& in) {
  const Expr shape = broadcast_shape(in);
  Exprs operands;
  for (const Expr& x : in) operands.push_back(x.type().has_rank(0) ? x : flat(stretched(x, shape)));
  return reshape(emit(in.node->op(), operands), shape);
}

Expr matmul_of_one_batch_axis(const In& in) {
  const auto corner = [](Expr x) { return broadcast_to(x.scalar(0), slice(shape_of(x), 0, -2)); };
  const Expr batch = broadcast_shape({corner(in[0]), corner(in[1])});
  Exprs operands;
  for (const Expr& x : in) {
    const Expr sizes = slice(shape_of(x), -2);
    const Expr count = reduce(R::Prod, batch, {0}, true);
    operands.push_back(
        x.type().has_rank(2) ? x : reshape(stretched(x, concat({batch, sizes}, 0)), concat({count, sizes}, 0)));
  }
  const Expr product = emit(in.node->op(), operands);
  return reshape(product, concat({batch, slice(shape_of(product), 1)}, 0));
}

// Each step brings one axis forward to its place.
Expr transpose_in_steps(Expr x, const Ints& order) {
  const int64_t rank = x.type().rank();
  Ints axes = iota(rank);
  for (const int64_t place : iota(rank)) {
    const int64_t from = std::ranges::find(axes, normalize_axis(order[place], rank)) - axes.begin();
    if (from == place) continue;
    const Expr blocks = reshape(x, stack({size_between(x, 0, place), size_between(x, place, from), dim_of(x, from),
                                          size_between(x, from + 1, rank)}));
    x = reshape(transpose(blocks, {0, 2, 1, 3}), gather(shape_of(x), x.ints(moving(from, place, rank))));
    std::rotate(axes.begin() + place, axes.begin() + from, axes.begin() + from + 1);
  }
  return x;
}

Expr pad_axis_by_axis(const In& in) {
  Exprs inputs = in;
  for (const int64_t axis : iota(in[0].type().rank())) {
    const Expr amounts = item(as_int64(in[1]), axis);
    if (amounts.constant() && to_ints(*amounts.constant()) == Ints{0, 0}) continue;
    inputs[1] = stack({amounts.ints({0, 0}), amounts, amounts.ints({0, 0})});
    inputs[0] = around_axis(inputs[0], axis,
                            [&](Expr x) { return emit(in.node->op(), ops::joined({x}, ops::part(inputs, 1))); });
  }
  return inputs[0];
}

Exprs from_many_axes(const In& in) {
  const Node& node = *in.node;
  if (node.output_count() == 0 || axes_in(node) <= in.target->most_axes(node)) return {};
  if (node.is<ops::Concat>()) return {concat_in_three_axes(in)};
  if (node.is<ops::Split>()) return split_in_three_axes(in);
  if (const auto* op = node.as<ops::Reduce>(); op && (op->kind != R::Mean || is_float(in[0].dtype())))
    return {reduce_axis_by_axis(*op, in)};
  if (const auto* op = node.as<ops::Softmax>()) {
    const auto along_lines = [&](Expr lines) { return emit(ops::Softmax{1, op->log}, {lines}); };
    return {around_axis(in[0], normalize_axis(op->axis, in[0].type().rank()), along_lines)};
  }
  if (node.is<ops::Unary, ops::Binary, ops::Select, ops::PRelu, ops::Clamp, ops::Cast>()) return {flat_elementwise(in)};
  if (node.is<ops::MatMul>()) return {matmul_of_one_batch_axis(in)};
  if (node.is<ops::Transpose>()) return {transpose_in_steps(in[0], fixed_ints(in[1].value()))};
  if (node.is<ops::Pad>()) return {pad_axis_by_axis(in)};
  return {};
}

}  // namespace

Expr slice_axis_by_axis(const ops::StridedSlice& op, const Exprs& in) {
  Expr x = in[0];
  for (const int64_t axis : iota(x.type().rank())) {
    const auto entry = [&](size_t input, int64_t others) {
      return stack({x.integer(others), item(as_int64(in[input]), axis), x.integer(others)});
    };
    const auto mask = [&](int64_t bits) { return 0b101 | ((bits >> axis) & 1) << 1; };
    const ops::StridedSlice middle{mask(op.begin_mask), mask(op.end_mask)};
    const Expr steps = entry(3, 1);
    if ((middle.begin_mask & middle.end_mask) == 0b111 && steps.constant() && to_ints(*steps.constant())[1] == 1)
      continue;
    x = around_axis(x, axis, [&](Expr lines) { return emit(middle, {lines, entry(1, 0), entry(2, 0), steps}); });
  }
  return x;
}

Rules rank_rules() { return {from_many_axes}; }

}  // namespace thaw::exporting
