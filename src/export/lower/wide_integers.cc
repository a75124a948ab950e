// Finds the int64 arithmetic that a runtime gets wrong if it keeps int64 in 32 bits. The low bits of a sum or a product
// are right even where it does not fit, so one counts only where its high bits are needed.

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

/// The lowest int32 counts as this large too.
constexpr double kFull = INT32_MAX;

/// How large the numbers are taken to be that only a run knows.
struct Assumptions {
  /// Those of an int64 input.
  double input;
  /// A float that is cast to int64.
  double real;
  /// An open size, and so a position, a count or a number of steps.
  double size;
  /// The maximum or minimum of an empty segment, which is an end of int64.
  double empty_segment;
};

/// How large the numbers of an int64 tensor may be.
struct Bound {
  double most = 0;
  /// Where they left 32 bits. Null if they fit.
  const Node* overflow = nullptr;
};

double largest_in(const Tensor& constant) {
  double most = 0;
  for (const int64_t number : to_ints(constant)) {
    const bool fits = std::in_range<int32_t>(number);
    most = std::max(
        most, fits ? std::min(std::abs(static_cast<double>(number)), kFull) : std::abs(static_cast<double>(number)));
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

bool are_distinct_sizes(const Type& type) {
  const auto is_repeated = [&](const Dim& size) {
    return !size.is_number() && std::ranges::count(*type.elements, size) > 1;
  };
  return type.elements && std::ranges::none_of(*type.elements, is_repeated);
}

bool sums_many(const Node& node) {
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  if (const auto* op = node.as<ops::SegmentReduce>()) return op->kind == Segments::Sum || op->kind == Segments::Mean;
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

/// Integers that one op of the user's file widens for itself are indices, lengths or the like.
bool widens_positions(const Node& node) {
  const auto is_inside = [&](const Use& use) {
    return use.node->name() == node.name() && use.node->output_count() > 0;
  };
  return node.is<ops::Cast>() && is_integer(node.input(0)->dtype()) && !node.input(0)->constant() &&
         std::ranges::any_of(node.output()->uses(), is_inside);
}

/// Whether the low 32 bits of the result come from the low 32 bits of the operands alone.
bool needs_low_bits_only(const Node& node) {
  if (const auto* op = node.as<ops::Cast>()) return is_integer(op->to);
  if (const auto* op = node.as<ops::ScatterNd>()) return op->combine != Combine::Max && op->combine != Combine::Min;
  return node.op().moves(0) || node.op().moves(1) || node.is<ops::GatherNd, ops::MatMul, ops::Einsum>() ||
         is_kind(node, B::Add, B::Sub, B::Mul, B::SquaredDifference, B::And, B::Or, B::Xor, U::Neg, U::Not,
                 U::Square) ||
         multiplies_many(node) || (sums_many(node) && !is_mean(node));
}

/// The nodes whose results may not fit, though their high bits are needed.
struct Overflows {
  std::vector<const Node*> within;
  std::vector<const Node*> at_outputs;
};

class WideIntegers {
 public:
  explicit WideIntegers(const Assumptions& assumed) : assumed_(assumed) {}

  Overflows find(const Graph& graph) && {
    for (const Value* input : graph.inputs()) bounds_[input] = {assumed_.input};
    follow(graph);
    for (const Value* output : graph.outputs()) {
      if (const Node* overflow = bound(output).overflow) found_.at_outputs.push_back(overflow);
    }
    return std::move(found_);
  }

 private:
  Bound bound(const Value* value, int depth = 6) {
    const DType dtype = value->dtype();
    if (dtype == DType::Int64) return bounds_[value];
    if (dtype == DType::Bool || is_flag(value)) return {1};
    if (!is_integer(dtype)) return {assumed_.real};
    if (value->constant()) return {std::min(largest_in(*value->constant()), kFull)};
    if (!value->type.elements) return {std::min(std::exp2(8 * element_size(dtype)), kFull)};
    // Sizes, which arithmetic in int32 may have scaled.
    const Node& source = value->producer();
    if (source.is<ops::ShapeOf>() || depth == 0) return {assumed_.size};
    std::vector<double> parts;
    for (const Value* operand : operands_of(source)) parts.push_back(bound(operand, depth - 1).most);
    if (parts.empty()) return {assumed_.size};
    const bool is_scaled = is_kind(source, B::Mul) && std::ranges::any_of(source.inputs(), &Value::constant);
    return {std::min(is_scaled ? parts[0] * parts[1] : std::ranges::max(parts), kFull)};
  }

  double count_of(const Dims& sizes) const {
    const Dim count = product(sizes);
    return count.is_number() ? static_cast<double>(count.number()) : assumed_.size;
  }

  /// How many elements an op may combine, or choose among.
  double terms_of(const Node& node) const {
    if (node.inputs().empty()) return assumed_.size;
    const Type& x = node.input(0)->type;
    if (node.is<ops::Reduce, ops::Cumulative, ops::ArgExtreme>() && x.has_rank() && node.input(1)->constant()) {
      Dims sizes;
      for (const int64_t axis : distinct_axes(fixed_ints(node.input(1)), x.rank())) sizes.push_back(x.dim(axis));
      return count_of(sizes);
    }
    if (const auto* op = node.as<ops::MatMul>()) return count_of({x.dim(op->transpose_a ? -2 : -1)});
    double most = 1;
    for (const Value* input : node.inputs())
      most = std::max(most, count_of(input->type.dims.value_or(unknown_dims(1))));
    return most;
  }

  /// For a value whose high bits are needed. Its overflow is then dealt with.
  Bound needed_whole(const Bound& bound) {
    if (bound.overflow) found_.within.push_back(bound.overflow);
    return {std::min(bound.most, kFull)};
  }

  static Bound made_by(const Node& node, double most, const Bound& operand) {
    return {most, most <= kFull ? nullptr : (operand.overflow ? operand.overflow : &node)};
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

  /// What a loop's value may reach. One that still grows in the second step, and not by additions, has no bound.
  Bound bound_after_steps(const Node& loop, size_t index, bool is_first) {
    const Value* now = loop.region(ops::While::kBody).inputs()[index];
    const Value* next = loop.region(ops::While::kBody).outputs()[index];
    const auto [minuend, subtrahend] = passes::inputs_of(next, B::Sub);
    if (const Value* step = minuend == now ? subtrahend : passes::partner_of(next, B::Add, now))
      return made_by(next->producer(), bound(loop.input(index)).most + bound(step).most * assumed_.size, bound(step));
    const bool grows = !is_first && bound(next).most > bound(now).most;
    return grows ? made_by(next->producer(), kInfinity, bound(next)) : bound(next);
  }

  void follow_loop(const Node& loop) {
    const Graph& body = loop.region(ops::While::kBody);
    hand_on(loop.inputs(), body.inputs());
    for (bool has_grown = true, is_first = true; std::exchange(has_grown, false); is_first = false) {
      follow(body);
      for (size_t i = 0; i < body.inputs().size(); ++i)
        has_grown = raise(body.inputs()[i], bound_after_steps(loop, i, is_first)) || has_grown;
    }
    const Graph& condition = loop.region(ops::While::kCondition);
    hand_on(body.inputs(), condition.inputs());
    follow(condition);
    hand_on(body.inputs(), loop.outputs());
  }

  /// `each` bounds all the operands.
  double most_of(const Node& node, double each) {
    if (const auto* constant = node.as<Constant>()) return largest_in(constant->value);
    if (node.is<ops::ShapeOf, ops::NonZero, ops::ArgExtreme, ops::SearchSorted, ops::FindKey>()) return terms_of(node);
    if (widens_positions(node)) return std::min(each, assumed_.size);
    if (node.is<ops::Bincount>()) return std::max(bound(node.input(2)).most, 1.0) * terms_of(node);
    // The sizes of one tensor multiply to a size.
    if (is_kind(node, R::Prod) && are_distinct_sizes(node.input(0)->type)) return each;
    if (const auto* op = node.as<ops::SegmentReduce>();
        op && !op->sorted && (op->kind == Segments::Max || op->kind == Segments::Min))
      return std::max(each, assumed_.empty_segment);
    if (sums_many(node)) return each * (terms_of(node) + (node.is<ops::ScatterNd>() ? 1 : 0));
    if (multiplies_many(node)) return std::pow(each, terms_of(node));
    if (node.is<ops::MatMul, ops::Einsum>()) return each * each * terms_of(node);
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
      const Bound own = needs_low_bits_only(node) ? bound(operand) : needed_whole(bound(operand));
      // Other dtypes, such as a table's keys, bound nothing unless they are cast.
      if (own.most > widest.most && (operand->dtype() == DType::Int64 || node.is<ops::Cast>())) widest = own;
    }
    for (const Value* output : node.outputs()) {
      if (output->dtype() != DType::Int64) continue;
      // Later results are positions.
      const double most = std::max(most_of(node, widest.most), output->index() > 0 ? terms_of(node) : 0);
      const Bound result = made_by(node, most, widest);
      raise(output, is_mean(node) ? needed_whole(result) : result);
    }
  }

  Assumptions assumed_;
  Overflows found_;
  std::unordered_map<const Value*, Bound> bounds_;
};

}  // namespace

// Ids, masks and lengths are often int64 and small. So what overflows only for large ones just gets a warning, unless
// it is the model's result.
std::vector<std::string> find_wide_arithmetic(const Graph& graph, Obstacles& obstacles) {
  constexpr double kUsualInput = 0x1p16 - 1;
  constexpr double kUsualSize = 0x1p15;
  constexpr double kLargeSize = 0x1p24;
  const Overflows usual = WideIntegers({kUsualInput, kUsualInput, kUsualSize, 0}).find(graph);
  const Overflows with_large_inputs = WideIntegers({kFull, kFull, kUsualSize, kInfinity}).find(graph);
  for (const Node* node : ops::joined(usual.within, with_large_inputs.at_outputs))
    obstacles.add(*node, "the runtime computes int64 in 32 bits. Use int32 if that holds the result");

  const Overflows at_worst = WideIntegers({kFull, kInfinity, kLargeSize, kInfinity}).find(graph);
  const std::vector<const Node*> doubtful = ops::joined(at_worst.within, at_worst.at_outputs);
  if (doubtful.empty()) return {};
  return {
      text("the runtime computes int64 in 32 bits, so the file is right only while the result of node '{}' fits those",
           doubtful[0]->name())};
}

}  // namespace thaw::exporting
