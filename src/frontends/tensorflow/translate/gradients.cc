// For models whose answer is a derivative by their input, such as the forces of a potential or a saliency map.
#include "frontends/tensorflow/translate/layers.h"
#include "ops/gather.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using enum ops::Unary::Kind;

/// The axes along which each of two shapes was stretched, or has size 1.
Results stretched_axes(Context& c) {
  const Expr rank = binary(Maximum, size_of(c.input(0)), size_of(c.input(1)));
  Exprs results;
  for (const Expr& shape : c.inputs(0, 2)) {
    const Expr ones = broadcast_to(shape.scalar(1), expand_dims(rank - size_of(shape), 0));
    const Expr axes = emit(ops::NonZero{}, {binary(Equal, concat({ones, shape}, 0), 1)});
    results.push_back(cast(reshape(axes, {-1}), shape.dtype()));
  }
  return results;
}

/// (axis, shapes...): where each part of a concatenation starts.
Results concat_offsets(Context& c) {
  const Expr rank = size_of(c.input(1));
  const Expr is_joined =
      cast(binary(Equal, range_to(rank), binary(FloorMod, cast(c.input(0), DType::Int64), rank)), c.input(1).dtype());
  Exprs offsets{is_joined * 0};
  for (size_t i = 1; i + 1 < c.input_count(); ++i) offsets.push_back(offsets.back() + c.input(i) * is_joined);
  return offsets;
}

Results bias_gradient(Context& c) {
  const Expr axes = range_to(rank_of(c.input(0)));
  const Expr others =
      is_channels_first(c.attrs()) ? concat({slice(axes, 0, 1), slice(axes, 2)}, 0) : slice(axes, 0, -1);
  return emit(ops::Reduce{ops::Reduce::Kind::Sum}, {c.input(0), others});
}

}  // namespace

void add_gradient_ops(Table& table) {
  const auto add = [&](std::string_view ops, Expr (*formula)(Expr, Expr)) {
    table.add(ops, [=](Context& c) { return formula(c.input(0), c.input(1)); });
  };
  add("ReluGrad", [](Expr dy, Expr x) { return dy * cast(binary(Greater, x, 0), dy.dtype()); });
  add("Relu6Grad",
      [](Expr dy, Expr x) { return dy * cast(binary(And, binary(Greater, x, 0), binary(Less, x, 6)), dy.dtype()); });
  add("EluGrad", [](Expr dy, Expr y) { return select(binary(Less, y, 0), dy * (y + 1), dy); });
  add("SeluGrad",
      [](Expr dy, Expr y) { return dy * select(binary(Less, y, 0), y + 1.7580993408473768, 1.0507009873554805); });
  add("SoftplusGrad", [](Expr dy, Expr x) { return dy * unary(Sigmoid, x); });
  add("SoftsignGrad", [](Expr dy, Expr x) { return dy / unary(Square, 1 + unary(Abs, x)); });
  add("TanhGrad", [](Expr y, Expr dy) { return dy * (1 - conjugate(y * y)); });
  add("SigmoidGrad", [](Expr y, Expr dy) { return dy * conjugate(y * (1 - y)); });
  add("SqrtGrad", [](Expr y, Expr dy) { return dy * 0.5 / conjugate(y); });
  add("RsqrtGrad", [](Expr y, Expr dy) { return dy * -0.5 * conjugate(y * y * y); });
  add("ReciprocalGrad InvGrad", [](Expr y, Expr dy) { return unary(Neg, dy) * conjugate(y * y); });
  table.add("LeakyReluGrad", [](Context& c) {
    return select(binary(Greater, c.input(1), 0), c.input(0), c.input(0) * c.attrs().real("alpha", 0.2F));
  });
  table.add("BiasAddGrad", bias_gradient);
  table.add("BroadcastGradientArgs", stretched_axes);
  table.add("ConcatOffset", concat_offsets);
}

}  // namespace thaw::tf
