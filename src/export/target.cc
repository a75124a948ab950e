#include "export/target.h"

#include <algorithm>
#include <cmath>

#include "export/canonical_ops.h"
#include "io/harmless.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

/// The mean of nothing is NaN, for which runtimes give 0. A picture is taken to have pixels.
bool averages_something(const Node& mean) {
  const Type& x = mean.input(0)->type;
  if (!mean.input(1)->constant() || !x.has_rank()) return true;
  const Ints axes = distinct_axes(fixed_ints(mean.input(1)), x.rank());
  const auto has_elements = [&](int64_t axis) { return x.dim(axis).is_number() && x.dim(axis) != 0; };
  return (x.rank() == 4 && axes == Ints{1, 2}) || std::ranges::all_of(axes, has_elements);
}

/// Runtimes keep a running sum of the squares, whose rounding shows where they weigh much.
bool has_usual_constants(const Node& lrn) {
  const auto& op = *lrn.as<ops::Lrn>();
  return op.alpha > 0 && op.alpha <= op.bias / 1000 && op.beta > 0 && lrn.input(0)->type.dim(-1).is_number();
}

}  // namespace

std::string Names::fresh(const std::string& hint) {
  const std::string stem = hint.empty() ? "value" : io::harmless(hint);
  std::string name = stem;
  while (!taken_.emplace(name, 0).second) name = text("{}_{}", stem, ++taken_[stem]);
  return name;
}

Ints fixed_ints(const Value* value) {
  require(value->constant() != nullptr, "an operand that must be constant is computed during the run");
  return to_ints(*value->constant());
}

int64_t fixed_axis(const Value* value, int64_t rank) {
  const Ints axes = fixed_ints(value);
  require(axes.size() == 1, "expected one axis, but got {}", axes);
  return normalize_axis(axes[0], rank);
}

Ints fixed_order(const Node& transpose) {
  Ints order = fixed_ints(transpose.input(1));
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(order));
  return order;
}

bool is_power_of_two(const Value* value) {
  int exponent = 0;
  return std::frexp(passes::scalar_of(value).value_or(0), &exponent) == 0.5;
}

Ints distinct_axes(const Ints& axes, int64_t rank) {
  const std::vector<bool> mask = ops::axis_mask(axes, rank);
  Ints distinct = iota(rank);
  std::erase_if(distinct, [&](int64_t axis) { return !mask[axis]; });
  return distinct;
}

Ints squeezed_axes(const Node& node) {
  const Type& x = node.input(0)->type;
  if (!node.as<ops::Squeeze>()->axes.empty()) return distinct_axes(node.as<ops::Squeeze>()->axes, x.rank());
  Ints axes = iota(x.rank());
  std::erase_if(axes, [&](int64_t axis) { return x.dim(axis) != 1; });
  return axes;
}

std::optional<int64_t> open_axis_beside_empty(const Node& reshape) {
  const Dims sizes = reshape.operands().elements(1).value_or(Dims{});
  const auto open = std::ranges::find(sizes, Dim(-1));
  const auto may_be_empty = [](const Dim& size) { return !size.is_number() || size == 0; };
  if (open == sizes.end() || std::ranges::none_of(sizes, may_be_empty)) return std::nullopt;
  return open - sizes.begin();
}

int64_t axes_in(const Node& node) {
  const auto rank_of = [](const Value* value) { return value->type.has_rank() ? value->type.rank() : 0; };
  return std::max(node.is<ops::Reduce>() ? rank_of(node.input(0)) : 0, rank_of(node.output()));
}

DType data_dtype(const Node& node) {
  if (node.as<ops::Select>() || node.as<ops::Concat>()) return node.input(1)->dtype();
  if (node.inputs().empty() || node.as<ops::Random>()) return node.output()->dtype();
  return node.input(0)->dtype();
}

std::optional<bool> takes_int8_op(const Node& node, bool has_rows_with_own_ranges) {
  if (const auto* product = node.as<ops::IntegerProduct>())
    return node.input(1)->type.has_rank(2) && (product->input || has_rows_with_own_ranges);
  return node.is<ops::QuantizeLinear, ops::DequantizeLinear>() ? std::optional(true) : std::nullopt;
}

bool has_common_form(const Node& node) {
  const DType dtype = data_dtype(node);
  if (const auto* op = node.as<ops::Reduce>()) {
    return node.input(1)->type.shape() != Shape{0} &&
           (op->kind != ops::Reduce::Kind::Mean || (is_float(dtype) && averages_something(node)));
  }
  if (node.is<ops::GatherNd>()) return node.input(1)->type.dim(-1) != 0;
  if (const auto* op = node.as<ops::ScatterNd>()) {
    const int64_t depth = node.input(0)->type.rank() + node.input(1)->type.rank() - 1 - node.input(2)->type.rank();
    return op->combine == ops::ScatterNd::Combine::Replace && depth > 0;
  }
  if (node.as<ops::PRelu>()) return dtype == DType::Float32 && same_shape(node.input(0)->type, node.output()->type);
  if (node.as<ops::Range>())
    return is_index(dtype) && passes::is_all(node.input(0), 0) && passes::is_all(node.input(2), 1);
  if ((node.is<ops::Lrn>() && !has_usual_constants(node)) || has_open_groups(node)) return false;
  if (const auto* random = node.as<ops::Random>())
    return dtype == DType::Float32 && random->distribution <= ops::Random::Distribution::Normal;
  if (node.is<ops::NonMaxSuppression>()) {
    const Tensor* sigma = node.input(5)->constant();
    return dtype == DType::Float32 && sigma && to_double(*sigma) == 0;
  }
  if (node.is<ops::Conv, ops::ConvTranspose, ops::Pool, ops::Lrn>() || is_kind(node, kResizeBilinear))
    return dtype == DType::Float32;
  return true;
}

}  // namespace thaw::exporting
