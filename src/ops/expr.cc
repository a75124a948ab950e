#include "ops/expr.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "ops/slice.h"

namespace thaw::ops {

Exprs emit_all(const Op& op, const Exprs& inputs) {
  const Expr& first = inputs.at(0);
  const bool widens = is_half(first.dtype()) && !op.takes_halves();
  Values values;
  for (const Expr& input : inputs) {
    require(input.dtype() != DType::List || (values.empty() && takes_list(op)), "expected a tensor, but got {}",
            input.type());
    values.push_back((widens && is_half(input.dtype()) ? cast(input, DType::Float32) : input).value());
  }
  Exprs results;
  for (Value* value : first.builder().emit_all(op, values)) {
    const Expr result = first.with(value);
    results.push_back(widens && result.dtype() == DType::Float32 ? cast(result, first.dtype()) : result);
  }
  return results;
}

Expr unary(Unary::Kind kind, Expr x) { return emit(Unary{kind}, {x}); }

Expr binary(Binary::Kind kind, const Operand& a, const Operand& b) {
  return emit(Binary{kind}, {a.beside(b), b.beside(a)});
}

Expr select(Expr condition, const Operand& if_true, const Operand& if_false) {
  return emit(Select{}, {condition, if_true.beside(if_false), if_false.beside(if_true)});
}

Expr cast(Expr x, DType dtype) { return x.dtype() == dtype ? x : emit(Cast{dtype}, {x}); }

Expr reduce(Reduce::Kind kind, Expr x, const Ints& axes, bool keep_dims) {
  return emit(Reduce{kind, keep_dims}, {x, x.ints(axes)});
}

Expr matmul(Expr a, Expr b) { return emit(MatMul{}, {a, b}); }

Expr shape_of(Expr x) { return emit(ShapeOf{}, {x}); }

Expr rank_of(Expr x) { return reshape(shape_of(shape_of(x)), Ints{}); }

Expr size_of(Expr x) { return reduce(Reduce::Kind::Prod, shape_of(x), {0}); }

Expr dim_of(Expr x, int64_t axis) {
  return emit(StridedSlice{.shrink_mask = 1}, {shape_of(x), x.ints({axis}), x.ints({axis + 1}), x.ints({1})});
}

Expr reshape(Expr x, Expr shape) { return emit(Reshape{}, {x, shape}); }

Expr expand_dims(Expr x, int64_t axis) { return emit(ExpandDims{}, {x, x.integer(axis)}); }

Expr squeeze(Expr x, const Ints& axes) { return emit(Squeeze{axes}, {x}); }

Expr padded_to_rank(Expr x, Expr rank) {
  const Expr ones = broadcast_to(x.integer(1), expand_dims(rank - rank_of(x), 0));
  return reshape(x, concat({shape_of(x), ones}, 0));
}

Expr transpose(Expr x, const Ints& order) { return emit(Transpose{}, {x, x.ints(order)}); }

Expr concat(const Exprs& parts, int64_t axis) { return emit(Concat{}, joined({parts.at(0).integer(axis)}, parts)); }

Expr stack(const Exprs& parts, int64_t axis) {
  Exprs expanded;
  for (const Expr& item : parts) expanded.push_back(expand_dims(item, axis));
  // A Concat of one constant would fold into a second copy of it.
  return expanded.size() == 1 ? expanded[0] : concat(expanded, axis);
}

Exprs split(Expr x, int64_t axis, int64_t count) { return emit_all(Split{count}, {x, x.integer(axis)}); }

Expr gather(Expr x, Expr indices, int64_t axis) { return emit(Gather{}, {x, indices, x.integer(axis)}); }

Expr slice(Expr x, int64_t begin, std::optional<int64_t> end) {
  return emit(StridedSlice{.begin_mask = begin == 0 ? 1 : 0, .end_mask = end ? 0 : 1},
              {x, x.ints({begin}), x.ints({end.value_or(0)}), x.ints({1})});
}

Expr broadcast_to(Expr x, Expr shape) { return emit(Broadcast{}, {x, shape}); }

Expr range_to(Expr limit) { return emit(Range{}, {limit.scalar(0), limit, limit.scalar(1)}); }

Exprs loop(const Exprs& values, const std::function<Expr(const Exprs&)>& goes_on,
           const std::function<Exprs(const Exprs&)>& step) {
  const auto values_of = [](const Exprs& exprs) {
    Values plain(exprs.size());
    std::ranges::transform(exprs, plain.begin(), &Expr::value);
    return plain;
  };
  Builder& outer = values.at(0).builder();
  Regions regions;
  for (const size_t region : {While::kCondition, While::kBody}) {
    Builder inner(*regions.emplace_back(std::make_unique<Graph>()));
    inner.set_provenance(outer.provenance());
    Exprs arguments;
    for (const Expr& value : values)
      arguments.emplace_back(inner, inner.graph().add_input("", value.type().without_shape()));
    inner.graph().set_outputs(values_of(region == While::kBody ? step(arguments) : Exprs{goes_on(arguments)}));
  }
  Exprs results;
  for (Value* result : outer.emit_all(While{}, values_of(values), std::move(regions)))
    results.emplace_back(outer, result);
  return results;
}

Ints to_channels_last(int64_t rank) {
  Ints order = iota(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Ints to_channels_first(int64_t rank) {
  Ints order = iota(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

}  // namespace thaw::ops
