// The XLA ops that stand among ordinary ones, as Hugging Face's generate() and jax2tf write them.
#include <algorithm>

#include "frontends/tensorflow/formats/xla.pb.h"
#include "frontends/tensorflow/translate/rows.h"
#include "frontends/tensorflow/translate/scope.h"
#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/rules.h"
#include "ops/slice.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using ops::joined;

template <class Message>
Message axes_of(const Context& c) {
  Message message;
  require(message.ParseFromString(c.attrs().string("dimension_numbers")), "its dimension numbers are damaged");
  return message;
}

Ints listed(const google::protobuf::RepeatedField<int64_t>& axes) { return {axes.begin(), axes.end()}; }

int64_t known_rank(Expr x) {
  require(x.type().has_rank(), ErrorKind::Unsupported, "the rank of its inputs must be known at load");
  return x.type().rank();
}

int64_t known_length(Expr vector) {
  const Dim length = vector.type().dim(0);
  require(length.is_number() && length.number() <= kMostAxes, ErrorKind::Unsupported,
          "the number of axes must be known at load");
  return length.number();
}

Expr item(Expr vector, int64_t index) { return gather(vector, vector.integer(index)); }

/// The order that undoes this one.
Ints inverse(const Ints& order) {
  require(std::ranges::is_permutation(order, iota(std::ssize(order))), "{} is no order of axes", order);
  Ints undone(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) undone[order[i]] = i;
  return undone;
}

/// The axes below `rank` that are not listed.
Ints other_axes(int64_t rank, const Ints& listed) {
  Ints others = iota(rank);
  std::erase_if(others, [&](int64_t axis) { return std::ranges::count(listed, axis) > 0; });
  require(std::ssize(others) + std::ssize(listed) == rank, "{} are not distinct axes of a tensor of rank {}", listed,
          rank);
  return others;
}

/// XLA moves a block until it lies inside.
Expr clamped(Expr start, Expr block, Expr whole) {
  return binary(Maximum, binary(Minimum, wide(start), whole - block), 0);
}

void check_one_for_each_axis(Expr numbers, Expr x) {
  check(binary(Equal, size_of(numbers), rank_of(x)), "a slice needs a start and a size for each axis");
}

Results dynamic_slice(Context& c) {
  const Expr sizes = wide(c.input(2));
  check_one_for_each_axis(c.input(1), c.input(0));
  check_one_for_each_axis(sizes, c.input(0));
  check(binary(GreaterEqual, sizes, 0), "the size of a slice cannot be negative");
  return emit(ops::Slice{}, {c.input(0), clamped(c.input(1), sizes, shape_of(c.input(0))), sizes});
}

Results dynamic_update_slice(Context& c) {
  const Expr update = c.input(1);
  check_one_for_each_axis(c.input(2), c.input(0));
  check_one_for_each_axis(shape_of(update), c.input(0));
  const Expr start = clamped(c.input(2), shape_of(update), shape_of(c.input(0)));
  return emit(ops::ScatterNd{}, {c.input(0), all_indices(shape_of(update)) + start, reshape(update, {-1})});
}

/// The amounts at the ends may be negative, and `between` more elements go between each two.
Expr padded(Expr x, Expr filler, Expr low, Expr high, Expr between) {
  const auto is_within = [](Expr amounts, int64_t most) {
    return amounts.constant() && std::ranges::all_of(to_ints(*amounts.constant()),
                                                     [&](int64_t amount) { return amount >= 0 && amount <= most; });
  };
  if (is_within(low, INT64_MAX) && is_within(high, INT64_MAX) && is_within(between, 0))
    return emit(ops::Pad{}, {x, stack({low, high}, 1), filler});
  check(binary(GreaterEqual, between, 0), "the padding between elements cannot be negative");
  const int64_t rank = known_length(low);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Expr size = dim_of(x, axis);
    const Expr step = item(between, axis) + 1;
    const Expr spread = binary(Maximum, (size - 1) * step + 1, 0);
    const Expr place = range_to(item(low, axis) + spread + item(high, axis)) - item(low, axis);
    const Expr is_inside = binary(And, binary(GreaterEqual, place, 0), binary(Less, place, spread));
    const Expr is_own = binary(And, is_inside, binary(Equal, binary(Mod, place, step), 0));
    Ints one_more(2 * rank);
    one_more[2 * axis + 1] = 1;
    const Expr extended = emit(ops::Pad{}, {x, x.with(Tensor({rank, 2}, one_more)), filler});
    x = gather(extended, select(is_own, place / step, size), axis);
  }
  return x;
}

Expr in_result_type(const Context& c, Expr x) { return cast(x, c.attrs().dtype("preferred_element_type", x.dtype())); }

/// The result has the batch axes, then the other axes of the left side, and then those of the right.
Results dot(Context& c) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const auto axes = axes_of<proto::DotAxes>(c);
  const int64_t left_rank = known_rank(c.input(0));
  const int64_t right_rank = known_rank(c.input(1));
  const Ints left_paired = joined(listed(axes.lhs_batch()), listed(axes.lhs_contracting()));
  const Ints right_paired = joined(listed(axes.rhs_batch()), listed(axes.rhs_contracting()));
  require(left_rank + right_rank <= std::ssize(kLetters) && left_paired.size() == right_paired.size() &&
              axes.lhs_batch_size() == axes.rhs_batch_size(),
          "its axes do not pair up");
  const Ints left_free = other_axes(left_rank, left_paired);
  const Ints right_free = other_axes(right_rank, right_paired);

  const std::string left(kLetters.substr(0, left_rank));
  std::string right(kLetters.substr(left_rank, right_rank));
  for (size_t i = 0; i < left_paired.size(); ++i) right[right_paired[i]] = left[left_paired[i]];
  std::string result;
  for (const int64_t axis : joined(listed(axes.lhs_batch()), left_free)) result += left[axis];
  for (const int64_t axis : right_free) result += right[axis];
  return emit(ops::Einsum{text("{},{}->{}", left, right, result)},
              {in_result_type(c, c.input(0)), in_result_type(c, c.input(1))});
}

/// (x, kernel, strides, padding[spatial, 2], x's dilations, the kernel's dilations, groups)
Results xla_convolution(Context& c) {
  require(c.attrs().integer("batch_group_count", 1) == 1, ErrorKind::Unsupported,
          "groups along the batch are not supported");
  const auto axes = axes_of<proto::ConvolutionAxes>(c);
  const auto channels_last = [](int64_t batch, const auto& spatial, int64_t feature) {
    return joined(joined({batch}, listed(spatial)), {feature});
  };
  Expr x = transpose(in_result_type(c, c.input(0)),
                     channels_last(axes.input_batch(), axes.input_spatial(), axes.input_feature()));
  const Expr kernel =
      transpose(in_result_type(c, c.input(1)),
                joined(listed(axes.kernel_spatial()), {axes.kernel_input_feature(), axes.kernel_output_feature()}));
  ops::Window window = ops::Window::plain(axes.input_spatial_size());
  window.strides = c.constant_ints(2);
  window.dilations = c.constant_ints(5);
  const auto around = [&](Expr spatial) { return concat({x.ints({0}), wide(spatial), x.ints({0})}, 0); };
  x = padded(x, x.scalar(0), around(gather(c.input(3), x.integer(0), 1)), around(gather(c.input(3), x.integer(1), 1)),
             around(c.input(4) - 1));
  check(binary(Equal, dim_of(kernel, -2) * wide(c.input(6)), dim_of(x, -1)), "the groups do not fit the channels");
  return transpose(emit(ops::Conv{window}, {x, kernel}),
                   inverse(channels_last(axes.output_batch(), axes.output_spatial(), axes.output_feature())));
}

/// (x, starts, sizes). Each element of the result is picked by its position in x.
Results gather_slices(Context& c) {
  const auto axes = axes_of<proto::GatherAxes>(c);
  require(axes.operand_batching_dims().empty(), ErrorKind::Unsupported, "batching axes are not supported");
  const Expr x = c.input(0);
  const Expr sizes = wide(c.input(2));
  const int64_t rank = known_length(sizes);
  const Expr starts = known_rank(c.input(1)) == axes.index_vector_dim() ? expand_dims(c.input(1), -1) : c.input(1);
  const Expr shape = shape_of(x);
  const Expr strides =
      emit(ops::Cumulative{.product = true, .exclusive = true, .reverse = true}, {shape, x.integer(0)});
  check(binary(LessEqual, sizes, shape), "a slice is larger than the tensor");

  const Ints batch_axes = other_axes(known_rank(starts), {axes.index_vector_dim()});
  const Expr mapped = x.ints(listed(axes.start_index_map()));
  const Expr corners = clamped(transpose(starts, joined(batch_axes, {axes.index_vector_dim()})), gather(sizes, mapped),
                               gather(shape, mapped));
  Expr positions = reduce(ops::Reduce::Kind::Sum, corners * gather(strides, mapped), {-1});
  for (const int64_t axis : other_axes(rank, listed(axes.collapsed_slice_dims())))
    positions = expand_dims(positions, -1) + range_to(item(sizes, axis)) * item(strides, axis);

  const Ints offset_axes = listed(axes.offset_dims());
  const Ints places = joined(other_axes(std::ssize(batch_axes) + std::ssize(offset_axes), offset_axes), offset_axes);
  return transpose(gather(reshape(x, {-1}), positions), inverse(places));
}

/// A function of two values that is one op.
struct Reducer {
  ops::Reduce::Kind over_axes;
  ops::Binary::Kind of_two;

  static Reducer of(const Context& c, std::string_view attribute) {
    using Kind = ops::Reduce::Kind;
    static const std::map<std::string_view, Reducer> kKnown{
        {"Add", {Kind::Sum, Add}},         {"AddV2", {Kind::Sum, Add}},       {"Mul", {Kind::Prod, Mul}},
        {"Maximum", {Kind::Max, Maximum}}, {"Minimum", {Kind::Min, Minimum}}, {"LogicalOr", {Kind::Max, Or}},
        {"LogicalAnd", {Kind::Min, And}}};
    const Body& body = c.scope().translation().body_of(c.attrs().function(attribute));
    require(body.results.size() == 1, ErrorKind::Unsupported, "only one tensor can be reduced at a time");
    const BodyNode& node = body.nodes[skip_identities(body, body.results[0]).node];
    const auto source = [&](size_t input) { return skip_identities(body, node.inputs[input]).node; };
    const auto known = kKnown.find(node.op);
    require(known != kKnown.end() && node.inputs.size() == 2 && source(0) != source(1) &&
                body.nodes[source(0)].op == BodyNode::kArgument && body.nodes[source(1)].op == BodyNode::kArgument,
            ErrorKind::Unsupported, "it can reduce only by a sum, a product, a maximum, a minimum, 'and' or 'or'");
    return known->second;
  }

  bool is_extreme() const { return of_two == Maximum || of_two == Minimum; }

  /// What changes no result, given that the start value takes part once anyway.
  Expr neutral(Expr start) const { return of_two == Add ? start.scalar(0) : of_two == Mul ? start.scalar(1) : start; }

  /// On the CPU, XLA's maximum and minimum pass over NaN.
  Expr counted(Expr x, Expr start) const {
    return is_extreme() && is_float(x.dtype()) ? select(unary(ops::Unary::Kind::IsNan, x), start, x) : x;
  }
};

Results reduce_axes(Context& c) {
  const Reducer reducer = Reducer::of(c, "reducer");
  return binary(
      reducer.of_two,
      reduce(reducer.over_axes, reducer.counted(c.input(0), c.input(1)), c.attrs().ints("dimensions_to_reduce")),
      c.input(1));
}

/// (x, start value, window, strides, x's dilations, the window's dilations, padding[rank, 2]). It goes axis by axis.
Results reduce_window(Context& c) {
  const Reducer reducer = Reducer::of(c, "computation");
  const Expr amounts = wide(c.input(6));
  Expr x = padded(reducer.counted(c.input(0), c.input(1)), reducer.neutral(c.input(1)),
                  gather(amounts, amounts.integer(0), 1), gather(amounts, amounts.integer(1), 1), wide(c.input(4)) - 1);
  const Ints window = c.constant_ints(2);
  const Ints strides = c.constant_ints(3);
  require(window.size() == strides.size() && std::ssize(window) <= kMostAxes, "its window does not fit its strides");
  for (int64_t axis = 0; axis < std::ssize(window); ++axis) {
    if (window[axis] == 1 && strides[axis] == 1) continue;
    const Expr dilation = item(wide(c.input(5)), axis);
    const Expr stride = x.integer(strides[axis]);
    const Expr spare = dim_of(x, axis) - (x.integer(window[axis]) - 1) * dilation - 1;
    const Expr firsts = range_to(binary(Maximum, binary(FloorDiv, spare, stride) + 1, 0)) * stride;
    x = reduce(reducer.over_axes,
               gather(x, expand_dims(firsts, 1) + range_to(x.integer(window[axis])) * dilation, axis), {axis + 1});
  }
  return binary(reducer.of_two, x, c.input(1));
}

ops::ScatterNd::Combine scatter_combiner(const Context& c) {
  using enum ops::ScatterNd::Combine;
  const Body& body = c.scope().translation().body_of(c.attrs().function("update_computation"));
  if (body.results.size() == 1) {
    const BodyNode& node = body.nodes[skip_identities(body, body.results[0]).node];
    if (node.op == BodyNode::kArgument && node.attrs->integer("index") == 1) return Replace;
  }
  const Reducer reducer = Reducer::of(c, "update_computation");
  if (reducer.is_extreme() && is_float(c.input(0).dtype())) {
    for (const Expr& x : {c.input(0), c.input(2)}) check(binary(Equal, x, x), "a NaN has no maximum or minimum");
  }
  switch (reducer.over_axes) {
    case ops::Reduce::Kind::Max: return Max;
    case ops::Reduce::Kind::Min: return Min;
    case ops::Reduce::Kind::Prod: return ops::ScatterNd::Combine::Mul;
    default: return ops::ScatterNd::Combine::Add;
  }
}

/// (x, starts, updates). A window that does not lie wholly inside goes to a spare element, and is dropped with it.
Results scatter_windows(Context& c) {
  const auto axes = axes_of<proto::ScatterAxes>(c);
  require(axes.input_batching_dims().empty(), ErrorKind::Unsupported, "batching axes are not supported");
  const Expr x = c.input(0);
  const Expr shape = shape_of(x);
  const int64_t rank = known_rank(x);
  const Ints window_axes = listed(axes.update_window_dims());
  const Ints spanned = other_axes(rank, listed(axes.inserted_window_dims()));
  require(spanned.size() == window_axes.size(), "its axes do not pair up");
  const Expr updates = transpose(c.input(2), joined(other_axes(known_rank(c.input(2)), window_axes), window_axes));
  Exprs extents(rank, x.integer(1));
  for (size_t i = 0; i < spanned.size(); ++i) extents[spanned[i]] = dim_of(c.input(2), window_axes[i]);
  const Expr window = stack(extents);
  check(binary(LessEqual, window, shape), "a window is larger than the tensor");

  const Expr starts = known_rank(c.input(1)) == axes.index_vector_dim() ? expand_dims(c.input(1), -1) : c.input(1);
  const Ints batch_axes = other_axes(known_rank(starts), {axes.index_vector_dim()});
  const Expr corners = wide(transpose(starts, joined(batch_axes, {axes.index_vector_dim()})));
  const Expr mapped = x.ints(listed(axes.scatter_dims_to_operand_dims()));
  const Expr strides =
      emit(ops::Cumulative{.product = true, .exclusive = true, .reverse = true}, {shape, x.integer(0)});
  const Expr inside = clamped(corners, gather(window, mapped), gather(shape, mapped));
  const Expr fits = binary(Equal, corners, inside);
  Expr positions = select(reduce(ops::Reduce::Kind::Min, fits, {-1}),
                          reduce(ops::Reduce::Kind::Sum, inside * gather(strides, mapped), {-1}), size_of(x));
  for (const int64_t axis : spanned)
    positions = expand_dims(positions, -1) + range_to(extents[axis]) * item(strides, axis);

  const Expr flat = concat({reshape(x, {-1}), x.with(Tensor(x.dtype(), {1}))}, 0);
  const Expr places = expand_dims(binary(Minimum, positions, size_of(x)), -1);
  return reshape(slice(emit(ops::ScatterNd{scatter_combiner(c)}, {flat, places, updates}), 0, -1), shape);
}

}  // namespace

void add_xla_ops(Table& table) {
  table.add("XlaConv XlaConvV2", xla_convolution);
  table.add("XlaDot XlaDotV2", dot);
  table.add("XlaDynamicSlice", dynamic_slice);
  table.add("XlaDynamicUpdateSlice", dynamic_update_slice);
  table.add("XlaEinsum", [](Context& c) { return emit(ops::Einsum{c.attrs().string("equation")}, c.inputs(0, 2)); });
  table.add("XlaGather", gather_slices);
  table.add("XlaPad", [](Context& c) {
    return padded(c.input(0), c.input(1), wide(c.input(2)), wide(c.input(3)), wide(c.input(4)));
  });
  table.add("XlaReduce XlaVariadicReduce XlaVariadicReduceV2", reduce_axes);
  table.add("XlaReduceWindow", reduce_window);
  table.add("XlaScatter", scatter_windows);
  table.add_with_bindings("XlaOptimizationBarrier XlaSharding", [](Context& c) { return c.bindings(); });
}

}  // namespace thaw::tf
