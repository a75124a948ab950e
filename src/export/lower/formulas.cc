// The longer words of rules.h.

#include "export/lower/rules.h"
#include "ops/slice.h"

namespace thaw::exporting {

void for_each_graph(Graph& graph, const std::function<void(Graph&)>& visit) {
  visit(graph);
  for (const Node& node : graph.nodes()) {
    for (const auto& region : node.regions()) for_each_graph(*region, visit);
  }
}

void for_each_node(Graph& top, const std::function<void(Node&, Rewriter&)>& visit) {
  for_each_graph(top, [&](Graph& graph) {
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      Rewriter rewriter(graph, position);
      if (!position->is_erased()) visit(*position, rewriter);
    }
  });
}

Exprs inputs_of(const Node& node, Builder& builder) {
  Exprs in;
  for (Value* input : node.inputs()) in.emplace_back(builder, input);
  return in;
}

Values values_of(const Exprs& exprs) {
  Values values(exprs.size());
  std::ranges::transform(exprs, values.begin(), &Expr::value);
  return values;
}

Ints moving(int64_t from, int64_t to, int64_t rank) {
  Ints order = iota(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Expr size_between(Expr x, int64_t begin, int64_t end) {
  if (begin >= end) return x.integer(1);
  return begin + 1 == end ? dim_of(x, begin) : size_between(x, begin, end - 1) * dim_of(x, end - 1);
}

Expr as_matrix(Expr x, int64_t first) {
  if (first == 1 && x.type().has_rank(2)) return x;
  return reshape(x, ops::stack({size_between(x, 0, first), size_between(x, first, x.type().rank())}));
}

Expr padded_after(Expr x, int64_t axis, Expr count, double filler) {
  const int64_t rank = x.type().rank();
  // A product with the count would hide that the other amounts are 0.
  const Expr all = ops::concat(
      {x.ints(Ints(2 * axis + 1)), reshape(as_int64(count), Ints{1}), x.ints(Ints(2 * (rank - axis - 1)))}, 0);
  const Exprs inputs{x, reshape(all, {rank, 2})};
  return emit(ops::Pad{}, filler == 0 ? inputs : ops::joined(inputs, {x.scalar(filler)}));
}

Expr not_empty(Expr x, int64_t axis) {
  const Dim size = x.type().dim(axis);
  return size.is_number() && size != 0 ? x : padded_after(x, axis, 1 - smaller(dim_of(x, axis), 1));
}

Expr first_along(Expr x, int64_t axis, Expr count) {
  const std::optional<Dims> known = count.constant() ? to_dims(to_ints(*count.constant())) : count.type().elements;
  if (known == Dims{x.type().dim(axis)}) return x;
  const Expr ends = ops::concat({x.ints(Ints(axis)), reshape(as_int64(count), Ints{1})}, 0);
  const ops::StridedSlice op{.begin_mask = -1, .end_mask = (int64_t{1} << axis) - 1};
  return emit(op, {x, x.ints(Ints(axis + 1)), ends, x.ints(Ints(axis + 1, 1))});
}

// Where another size is 0, the empty axes are left out on both sides.
Expr open_size_of(Expr x, Expr sizes) {
  const auto product = [](Expr all) { return reduce(R::Prod, all, {0}, true); };
  const Expr least = as_int64(equal(product(sizes), 0));
  return as_int64(as_int32(product(larger(shape_of(x), least))) / as_int32(product(larger(sizes, 1))));
}

Expr reduced_count(Expr x, Expr axes) {
  return reduce(R::Prod, gather(shape_of(x), x.ints(distinct_axes(fixed_ints(axes.value()), x.type().rank()))), {0});
}

Exprs sum_and_count(const ops::Reduce& mean, Expr x, Expr axes) {
  const Expr count = reduced_count(x, axes);
  return {emit(ops::Reduce{R::Sum, mean.keep_dims}, {x, axes}),
          cast(is_float(x.dtype()) ? count : larger(count, 1), x.dtype())};
}

Expr broadcast_shape(const Exprs& operands) {
  const Expr widest = std::ranges::max(operands, {}, [](const Expr& x) { return x.type().rank(); });
  const auto adds_nothing = [&](const Expr& x) { return x.type().has_rank(0) || same_shape(x.type(), widest.type()); };
  if (std::ranges::all_of(operands, adds_nothing)) return shape_of(widest);
  const int64_t rank = widest.type().rank();
  Exprs sizes;
  for (int64_t axis = -rank; axis < 0; ++axis) {
    Dim known = 1;
    Expr size = operands[0].integer(1);
    for (const Expr& x : operands) {
      const Dim own = axis < -x.type().rank() ? 1 : x.type().dim(axis);
      if (own == 1 || own == known || (known.is_number() && known != 1)) continue;
      const Expr other = dim_of(x, axis + x.type().rank());
      size = known == 1 || own.is_number() ? other : ops::select(equal(size, 1), other, size);
      known = known == 1 || own.is_number() ? own : Dim::unknown();
    }
    sizes.push_back(size);
  }
  return stack(sizes);
}

Expr stretched(Expr x, Expr shape) {
  const std::optional<Dims> wanted = shape.constant() ? to_dims(to_ints(*shape.constant())) : shape.type().elements;
  return wanted && wanted == x.type().dims ? x : broadcast_to(x, shape);
}

}  // namespace thaw::exporting
