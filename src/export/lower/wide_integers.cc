// Finds the int64 arithmetic that a runtime gets wrong if it keeps int64 in 32 bits. The inputs are taken to fit. The
// low bits of a sum or a product are right even where it does not, so one counts only where its high bits are needed.

#include <cmath>
#include <unordered_map>

#include "export/lower/rules.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/hash_table.h"
#include "ops/lookup.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using Segments = ops::SegmentReduce::Kind;
using Combine = ops::ScatterNd::Combine;

constexpr double kFull = 0x1p31;
/// What a size, a position or a count is taken to be. The product of two is one again, and fits.
constexpr double kSize = 0x1p15;

/// How large the numbers of an int64 tensor may be.
struct Bound {
  double most = 0;
  /// Where they left 32 bits. Null if they fit.
  const Node* overflow = nullptr;
};

bool is_size(const Value* value) { return value->type.elements && !value->constant(); }

double largest_in(const Tensor& constant) {
  double most = 0;
  for (const int64_t number : to_ints(constant)) {
    const bool fits = std::in_range<int32_t>(number);
    most = std::max(most, std::abs(static_cast<double>(number)) * (fits ? 1 : 2));
  }
  return most;
}

/// The inputs that hold what the op computes with, and not indices, axes or sizes.
Values operands_of(const Node& node) {
  if (node.is<ops::ShapeOf>()) return {};
  if (node.is<ops::Reduce, ops::Cumulative, ops::ArgExtreme, ops::TopK, ops::SegmentReduce, ops::GatherNd>())
    return {node.input(0)};
  if (node.is<ops::ScatterNd>()) return {node.input(0), node.input(2)};
  if (node.is<ops::TableFind>()) return ops::part(node.inputs(), 1);
  if (!node.op().moves(0) && !node.op().moves(1)) return node.inputs();
  Values moved;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.op().moves(i)) moved.push_back(node.input(i));
  }
  return moved;
}

bool sums_many(const Node& node) {
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  if (const auto* op = node.as<ops::SegmentReduce>()) return op->kind < Segments::Product;
  if (const auto* op = node.as<ops::ScatterNd>()) return op->combine == Combine::Add || op->combine == Combine::Sub;
  return is_kind(node, R::Sum, R::Mean) || node.is<ops::Bincount>();
}

bool multiplies_many(const Node& node) {
  if (const auto* op = node.as<ops::Cumulative>()) return op->product;
  if (const auto* op = node.as<ops::SegmentReduce>()) return op->kind == Segments::Product;
  if (const auto* op = node.as<ops::ScatterNd>()) return op->combine == Combine::Mul;
  return is_kind(node, R::Prod);
}

bool is_mean(const Node& node) {
  const auto* segments = node.as<ops::SegmentReduce>();
  return is_kind(node, R::Mean) || (segments && segments->kind == Segments::Mean);
}

/// Whether the low 32 bits of the result come from the low 32 bits of the operands alone.
bool needs_low_bits_only(const Node& node) {
  if (const auto* op = node.as<ops::Cast>()) return is_integer(op->to);
  if (const auto* op = node.as<ops::ScatterNd>()) return op->combine < Combine::Max;
  return node.op().moves(0) || node.op().moves(1) || node.is<ops::GatherNd, ops::MatMul, ops::Einsum>() ||
         is_kind(node, B::Add, B::Sub, B::Mul, B::SquaredDifference, B::And, B::Or, B::Xor, U::Neg, U::Not,
                 U::Square) ||
         multiplies_many(node) || (sums_many(node) && !is_mean(node));
}

/// How many elements may meet in one result. Absent where that is not known.
std::optional<double> terms_of(const Node& node) {
  double most = 1;
  for (const Value* operand : operands_of(node)) {
    const std::optional<Shape> shape = operand->type.shape();
    if (!shape) return std::nullopt;
    most = std::max(most, static_cast<double>(element_count(*shape)));
  }
  return most + 1;
}

/// A sum that stays within one op of the user's file is of positions, such as a ragged tensor's splits.
bool adds_positions(const Node& node) {
  const auto is_inside = [&](const Use& use) {
    return use.node->name() == node.name() && use.node->output_count() > 0;
  };
  return is_kind(node, B::Add, B::Sub) && std::ranges::all_of(node.output()->uses(), is_inside);
}

/// A sum of flags is a count.
double bound_of_sum(double each, const Node& node) {
  if (const std::optional<double> terms = terms_of(node)) return each * *terms;
  return each <= 1 ? kSize : each * kFull;
}

class WideIntegers {
 public:
  explicit WideIntegers(Obstacles& obstacles) : obstacles_(obstacles) {}

  void check(const Graph& graph) {
    for (const Value* input : graph.inputs()) bounds_[input] = {kFull};
    follow(graph);
    for (const Value* output : graph.outputs()) refuse_overflow(bound(output));
  }

 private:
  Bound bound(const Value* value) {
    const DType dtype = value->dtype();
    if (dtype == DType::Int64) return bounds_[value];
    if (dtype == DType::Bool) return {1};
    if (!is_integer(dtype)) return {kFull};
    if (value->constant()) return {std::min(largest_in(*value->constant()), kFull)};
    if (value->made_by<ops::Cast>() && value->producer().input(0)->dtype() == DType::Bool) return {1};
    return {is_size(value) ? kSize : std::min(std::exp2(8 * element_size(dtype)), kFull)};
  }

  void refuse_overflow(const Bound& bound) {
    if (bound.overflow) obstacles_.add(*bound.overflow, "the runtime computes int64 in 32 bits");
  }

  /// Whether that changes the value's bound.
  bool raise(const Value* value, const Bound& bound) {
    Bound& own = bounds_[value];
    if (value->dtype() != DType::Int64 || own.overflow || bound.most <= own.most) return false;
    own = bound;
    return true;
  }

  void hand_on(const Values& from, const Values& to) {
    for (size_t i = 0; i < to.size(); ++i) raise(to[i], bound(from[i]));
  }

  void follow(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (node.is<ops::While>()) {
        follow_loop(node);
      } else if (node.is<ops::If>()) {
        for (const auto& branch : node.regions()) {
          hand_on(ops::part(node.inputs(), 1), branch->inputs());
          follow(*branch);
          hand_on(branch->outputs(), node.outputs());
        }
      } else {
        follow_op(node);
      }
    }
  }

  /// A value that still grows in the second step is taken to overflow, unless it counts the steps.
  void follow_loop(const Node& loop) {
    const Graph& body = loop.region(ops::While::kBody);
    hand_on(loop.inputs(), body.inputs());
    for (bool has_grown = true, is_first = true; std::exchange(has_grown, false); is_first = false) {
      follow(body);
      for (size_t i = 0; i < body.inputs().size(); ++i) {
        const Value* now = body.inputs()[i];
        const Value* next = body.outputs()[i];
        Bound grown = bound(next);
        if (passes::without_added(next, 1) == now || passes::without_added(next, -1) == now) {
          grown = {kSize};
        } else if (!is_first && !grown.overflow && grown.most > bound(now).most) {
          grown = {kInfinity, &next->producer()};
        }
        has_grown = raise(now, grown) || has_grown;
      }
    }
    const Graph& condition = loop.region(ops::While::kCondition);
    hand_on(body.inputs(), condition.inputs());
    follow(condition);
    hand_on(body.inputs(), loop.outputs());
  }

  /// `each` bounds all the operands.
  double most_of(const Node& node, double each) {
    if (const auto* constant = node.as<Constant>()) return largest_in(constant->value);
    if (node.is<ops::ShapeOf, ops::NonZero, ops::ArgExtreme, ops::SearchSorted, ops::FindKey>()) return kSize;
    if (node.is<ops::Bincount>()) return bound_of_sum(std::max(bound(node.input(2)).most, 1.0), node);
    if (sums_many(node)) return bound_of_sum(each, node);
    if (multiplies_many(node)) return std::pow(each, terms_of(node).value_or(kFull));
    if (node.is<ops::MatMul, ops::Einsum>()) return bound_of_sum(each * each, node);
    if (is_kind(node, U::Square)) return each * each;
    if (is_kind(node, U::Neg, U::Abs)) return each + 1;
    if (!node.is<ops::Binary>()) return each;
    const double a = bound(node.input(0)).most;
    const double b = bound(node.input(1)).most;
    switch (node.as<ops::Binary>()->kind) {
      case B::Add:
      case B::Sub: return a + b;
      case B::Mul: return a == 0 || b == 0 ? 0 : a * b;
      case B::SquaredDifference: return (a + b) * (a + b);
      case B::Pow: return std::pow(std::max(a, 1.0), b);
      case B::LeftShift: return std::max(a, 1.0) * std::exp2(b);
      case B::Mod:
      case B::FloorMod: return b;
      case B::And: return is_mask(node.input(0)) ? a : (is_mask(node.input(1)) ? b : each);
      case B::Minimum:
      case B::Maximum: return bound_of_clip(node).value_or(each);
      default: return each;
    }
  }

  /// For Minimum(Maximum(x, low), high), and the other way round.
  std::optional<double> bound_of_clip(const Node& node) {
    const Value* inner = passes::inputs_of(node.input(0), is_kind(node, B::Minimum) ? B::Maximum : B::Minimum).second;
    return inner ? std::optional(std::max(bound(inner).most, bound(node.input(1)).most)) : std::nullopt;
  }

  static bool is_mask(const Value* value) {
    return value->constant() && std::ranges::all_of(to_ints(*value->constant()), [](int64_t n) { return n >= 0; });
  }

  void follow_op(const Node& node) {
    Bound widest;
    for (const Value* operand : operands_of(node)) {
      const Bound own = bound(operand);
      if (!needs_low_bits_only(node)) refuse_overflow(own);
      // Other dtypes, such as a table's keys, bound nothing unless they are cast.
      if (own.most > widest.most && (operand->dtype() == DType::Int64 || node.is<ops::Cast>())) widest = own;
    }
    for (const Value* output : node.outputs()) {
      if (output->dtype() != DType::Int64) continue;
      double most = std::max(most_of(node, widest.most), output->index() > 0 ? kSize : 0);
      // The size of a tensor, or the place of an element.
      if (is_size(output) && widest.most <= kSize) most = kSize;
      if (adds_positions(node) && !widest.overflow) most = std::min(most, kFull);
      const Bound result{most, most <= kFull ? nullptr : (widest.overflow ? widest.overflow : &node)};
      if (is_mean(node)) refuse_overflow(result);
      raise(output, result);
    }
  }

  Obstacles& obstacles_;
  std::unordered_map<const Value*, Bound> bounds_;
};

}  // namespace

void find_wide_arithmetic(const Graph& graph, Obstacles& obstacles) { WideIntegers(obstacles).check(graph); }

}  // namespace thaw::exporting
