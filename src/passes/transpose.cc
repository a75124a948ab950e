// A channels-first layer is translated as Transpose, op, Transpose. The second one sinks through the ops that follow,
// until it meets the first one of the next layer and the two cancel.
#include <algorithm>
#include <utility>

#include "ops/normalize.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

std::optional<Ints> order_of(const Value* value) {
  std::optional<Ints> order =
      input_of<ops::Transpose>(value) ? constant_ints(value->producer().input(1)) : std::nullopt;
  if (order) {
    for (int64_t& axis : *order) axis = normalize_axis(axis, std::ssize(*order));
  }
  return order;
}

// Transpose(Transpose(x))  ->  Transpose(x), or x
bool merge_transposes(Node& node, Rewriter& rewriter) {
  std::optional<Ints> order = order_of(only_output(node));
  if (!order) return false;
  Value* x = node.input(0);
  if (*order == iota(std::ssize(*order)) && x->type.has_rank()) return Rewriter::replace(node, x);
  const std::optional<Ints> inner = order_of(x);
  if (!inner) return false;
  for (int64_t& axis : *order) axis = (*inner)[axis];
  x = input_of<ops::Transpose>(x);
  return *order == iota(std::ssize(*order)) ? Rewriter::replace(node, x)
                                            : replace(node, transpose({rewriter, x}, *order));
}

bool is_transposed(const Value* value, OrderOfRank sinking) {
  const std::optional<Ints> order = order_of(value);
  return order && order->size() >= 4 && *order == sinking(std::ssize(*order));
}

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

/// Restates a node that reads a transposed tensor for the tensor behind it.
class Sinker {
 public:
  Sinker(Node& node, Rewriter& rewriter, int64_t rank, OrderOfRank sinking)
      : node_(node),
        rewriter_(rewriter),
        rank_(rank),
        sinking_(sinking),
        order_(sinking(rank)),
        inverse_(inverse_of(order_)) {}

  bool sink() {
    if (is_elementwise(node_)) return has_ranks(0) && finish(emit_all(node_.op(), data_from(0)));
    if (node_.as<ops::Concat>()) {
      return has_ranks(1) && node_.input(0)->constant() &&
             finish(emit_all(node_.op(), ops::joined({axes_at(0)}, data_from(1))));
    }
    if (!is_transposed(node_.input(0), sinking_)) return false;
    if (node_.as<ops::ShapeOf>()) return replace(node_, gather(emit(node_.op(), {data(0)}), input(0).ints(order_)));
    if (node_.as<ops::Reduce>()) return node_.input(1)->constant() && sink_reduce();
    if (node_.is<ops::Split, ops::Reverse>()) return node_.input(1)->constant() && finish_with({data(0), axes_at(1)});
    if (node_.is<ops::Pad, ops::Tile>()) return finish_with({data(0), for_each_axis(1)});
    if (node_.as<ops::Slice>()) return finish_with({data(0), for_each_axis(1), for_each_axis(2)});
    if (const auto* op = node_.as<ops::StridedSlice>()) return sink_strided_slice(*op);
    if (const auto* op = node_.as<ops::Softmax>())
      return finish({emit(ops::Softmax{moved({op->axis})[0], op->log}, {data(0)})});
    if (const auto* op = node_.as<ops::Standardize>())
      return finish({emit(ops::Standardize{moved(op->axes), op->epsilon}, {data(0)})});
    if (const auto* op = node_.as<ops::L2Normalize>())
      return finish({emit(ops::L2Normalize{moved(op->axes), op->epsilon}, {data(0)})});
    return false;
  }

 private:
  Expr input(size_t index) const { return {rewriter_, node_.input(index)}; }

  bool has_ranks(size_t first) const {
    return std::all_of(node_.inputs().begin() + static_cast<int64_t>(first), node_.inputs().end(),
                       [&](const Value* value) { return value->type.has_rank() && value->type.rank() <= rank_; });
  }

  /// An input in the order of the tensor behind the transpose.
  Expr data(size_t index) const {
    Expr x = input(index);
    if (x.type().has_rank(0)) return x;
    if (x.type().has_rank(rank_) && is_transposed(x.value(), sinking_))
      return x.with(input_of<ops::Transpose>(x.value()));
    for (int64_t rank = x.type().rank(); rank < rank_; ++rank) x = expand_dims(x, 0);
    return transpose(x, inverse_);
  }

  Exprs data_from(size_t first) const {
    Exprs all;
    for (size_t i = first; i < node_.inputs().size(); ++i) all.push_back(data(i));
    return all;
  }

  Ints moved(Ints axes) const {
    for (int64_t& axis : axes) axis = order_[normalize_axis(axis, rank_)];
    return axes;
  }

  Expr axes_at(size_t index) const {
    const Tensor& axes = *node_.input(index)->constant();
    return input(index).with(Tensor(axes.shape(), moved(to_ints(axes))));
  }

  /// An input that has a row for each axis.
  Expr for_each_axis(size_t index) const { return gather(input(index), input(index).ints(inverse_)); }

  bool finish(const Exprs& results) {
    Values values;
    for (const Expr& result : results) values.push_back(transpose(result, order_).value());
    return Rewriter::replace(node_, values);
  }

  /// The node's own op, on these inputs and then the rest of its own.
  bool finish_with(Exprs inputs) {
    while (inputs.size() < node_.inputs().size()) inputs.push_back(input(inputs.size()));
    return finish(emit_all(node_.op(), inputs));
  }

  bool sink_reduce() {
    const Expr result = emit(node_.op(), {data(0), axes_at(1)});
    if (node_.as<ops::Reduce>()->keep_dims) return finish({result});
    const std::vector<bool> is_gone = ops::axis_mask(moved(*constant_ints(node_.input(1))), rank_);
    Ints order;
    for (const int64_t axis : order_) {
      if (!is_gone[axis]) order.push_back(std::count(is_gone.begin(), is_gone.begin() + axis, false));
    }
    return replace(node_, transpose(result, order));
  }

  bool sink_strided_slice(ops::StridedSlice op) {
    if ((op.ellipsis_mask | op.new_axis_mask | op.shrink_mask) != 0 || node_.input(3)->type.shape() != Shape{rank_})
      return false;
    for (int64_t* mask : {&op.begin_mask, &op.end_mask}) {
      const int64_t before = std::exchange(*mask, 0);
      for (int64_t axis = 0; axis < rank_; ++axis) *mask |= ((before >> inverse_[axis]) & 1) << axis;
    }
    return finish({emit(op, {data(0), for_each_axis(1), for_each_axis(2), for_each_axis(3)})});
  }

  Node& node_;
  Rewriter& rewriter_;
  int64_t rank_;
  OrderOfRank sinking_;
  Ints order_;
  Ints inverse_;
};

// f(Transpose(x))  ->  Transpose(f(x)), with f's axes and other operands moved to match.
bool sink_transpose(Node& node, Rewriter& rewriter, OrderOfRank sinking) {
  constexpr int64_t kHighestRank = 8;
  const auto transposed =
      std::ranges::find_if(node.inputs(), [&](const Value* input) { return is_transposed(input, sinking); });
  if (transposed == node.inputs().end() || (*transposed)->type.rank() > kHighestRank) return false;
  return Sinker(node, rewriter, (*transposed)->type.rank(), sinking).sink();
}

}  // namespace

std::vector<Pattern> sinking_patterns(OrderOfRank sinking) {
  const auto sink = [sinking](Node& node, Rewriter& rewriter) { return sink_transpose(node, rewriter, sinking); };
  return {{"merge_transposes", merge_transposes}, {"sink_transpose", sink}};
}

std::vector<Pattern> transpose_patterns() { return sinking_patterns(ops::to_channels_first); }

}  // namespace thaw::passes
