// Ways around what runtimes compute otherwise than their format, or TensorFlow, says.

#include <cmath>
#include <unordered_set>
#include <utility>

#include "export/lower/rules.h"
#include "ops/conv.h"
#include "ops/int8.h"
#include "ops/matmul.h"
#include "ops/normalize.h"

namespace thaw::exporting {
namespace {

using ops::select;

/// Whether a node makes a NaN on purpose, or tests for one.
bool mentions_nan(const Node& node) {
  if (is_kind(node, B::Equal, B::NotEqual)) return node.input(0) == node.input(1);
  const auto* constant = node.as<Constant>();
  if (!constant || !is_float(constant->value.dtype())) return is_kind(node, U::IsNan, U::IsFinite);
  const Tensor floats = converted(constant->value, DType::Float32);
  return std::ranges::any_of(floats.values<float>(), [](float x) { return std::isnan(x); });
}

bool deals_with_nan(Graph& graph) {
  bool found = false;
  for_each_node(graph, [&](Node& node, Rewriter&) { found = found || mentions_nan(node); });
  return found;
}

bool is_layer(const Node& node) { return node.is<ops::Conv, ops::ConvTranspose, ops::MatMul>(); }

/// The floats that come from a graph's inputs through no layer. A NaN there may well mark a gap in the data.
std::unordered_set<const Value*> raw_values(Graph& top) {
  std::unordered_set<const Value*> raw;
  const auto add = [&](const Values& values) {
    for (const Value* value : values) {
      if (is_float(value->dtype()) || value->type.list) raw.insert(value);
    }
  };
  for_each_graph(top, [&](const Graph& graph) {
    add(graph.inputs());
    for (const Node& node : graph.nodes()) {
      if (!is_layer(node) &&
          std::ranges::any_of(node.inputs(), [&](const Value* input) { return raw.contains(input); }))
        add(node.outputs());
    }
  });
  return raw;
}

/// The nodes that come before every layer and outside every region. They are few in a network.
std::unordered_set<const Node*> preprocessing(const Graph& graph) {
  const Values& inputs = graph.inputs();
  std::unordered_set<const Value*> early(inputs.begin(), inputs.end());
  std::unordered_set<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    if (is_layer(node) || node.is<ops::QuantizeLinear, ops::DequantizeLinear>() || !node.regions().empty()) continue;
    if (!std::ranges::all_of(node.inputs(),
                             [&](const Value* input) { return early.contains(input) || input->constant(); }))
      continue;
    for (const Value* output : node.outputs()) early.insert(output);
    nodes.insert(&node);
  }
  return nodes;
}

Expr guarded_pool(ops::Pool op, Expr x) {
  const double start = x.dtype() == DType::Float64 ? op.start<double>() : op.start<float>();
  x = select(less(start, x), x, start);
  if (!op.zero_padded) return emit(op, {x});
  Exprs amounts(op.window.rank() + 2, x.ints({0, 0}));
  for (const int64_t axis : iota(op.window.rank()))
    amounts[axis + 1] = x.ints({std::exchange(op.window.before[axis], 0), std::exchange(op.window.after[axis], 0)});
  return emit(op, {emit(ops::Pad{}, {x, ops::stack(amounts)})});
}

Expr guarded_extreme(const ops::Reduce& op, Expr x, Expr axes) {
  const Expr has_nan = emit(ops::Reduce{R::Max, op.keep_dims}, {unary(U::IsNan, x), axes});
  const Expr result = select(has_nan, std::nan(""), emit(op, {x, axes}));
  if (!axes.constant() || !x.type().has_rank()) return result;
  const Expr is_empty = equal(reduced_count(x, axes), 0);
  if (is_empty.constant() && to_int(*is_empty.constant()) == 0) return result;
  return select(is_empty, op.kind == R::Max ? -kInfinity : kInfinity, result);
}

/// For arithmetic on a logarithm, which is where an infinity mostly comes from.
void put_infinities_back(Node& node, Rewriter& rewriter) {
  constexpr float kHighest = std::numeric_limits<float>::max();
  const auto is_logarithm = [](const Value* input) { return is_kind(input->producer(), U::Log); };
  if (!is_kind(node, B::Add, B::Sub, B::Mul) || std::ranges::none_of(node.inputs(), is_logarithm)) return;
  const Expr x = emit(node.op(), inputs_of(node, rewriter));
  Rewriter::replace(node, select(equal(x, kHighest), kInfinity, select(equal(x, -kHighest), -kInfinity, x)).value());
}

/// A cast of floats to int32 or int64, in which NaN and all else that does not fit become the lowest integer.
Expr truncated(Expr x, DType to, const Target& target) {
  if (!target.saturates_casts) return cast(x, to);
  if (x.dtype() == DType::Float64 && to == DType::Int32) {
    // Only doubles can be the highest integer by right.
    const Expr wide = truncated(x, DType::Int64, target);
    return as_int32(select(less(INT32_MAX, wide), INT32_MIN, larger(wide, INT32_MIN)));
  }
  const Expr whole = cast(x, to);
  const Expr highest = to == DType::Int32 ? whole.scalar(INT32_MAX) : whole.integer(INT64_MAX);
  return select(equal(whole, highest), to == DType::Int32 ? whole.scalar(INT32_MIN) : whole.integer(INT64_MIN), whole);
}

/// What `convert` does, in casts that the runtimes agree on.
Expr float_to_integer(Expr x, DType to, const Target& target) {
  if (is_half(x.dtype())) x = as_float(x);  // OpenVINO would take an infinity for the largest float16.
  if (is_index(to)) return truncated(x, to, target);
  if (to == DType::UInt64) return cast(select(less(x, 0x1p64), x, -kInfinity), to);
  if (to == DType::UInt32) {
    const Expr wide = truncated(x, DType::Int64, target);
    return cast(select(both(less(-0x1p31, wide), less(wide, 0x1p32)), wide, 0x1p31), to);
  }
  Expr whole = truncated(x, DType::Int32, target);
  if (x.dtype() == DType::Float64 && to == DType::UInt8) whole = select(less(INT16_MAX, whole), 0, whole);
  const double count = std::exp2(8 * element_size(to));
  const double lowest = to == DType::Int8 || to == DType::Int16 ? -count / 2 : 0;
  return cast(smaller(larger(whole, lowest), lowest + count - 1), to);
}

Expr wrapped(Expr x, DType to) {
  const int64_t count = int64_t{1} << (8 * element_size(to));
  const int64_t offset = to == DType::Int8 || to == DType::Int16 ? count / 2 : 0;
  return ops::binary(B::And, as_int32(x) + offset, count - 1) - offset;
}

Expr rounded(Expr x, DType to) {
  constexpr double kHuge = 1e33;
  const bool is_brain = to == DType::BFloat16;
  const Expr size = unary(U::Abs, x);
  const Expr leading = without_last_bits(x, is_brain ? 16 : 13);
  if (is_brain) return select(less(size, kHuge), leading, x);
  const Expr finite = select(less(size, 0x1p-14), unary(U::Round, x * 0x1p24) * 0x1p-24, leading);
  return select(less(size, 65520), finite, x * kInfinity);
}

}  // namespace

void keep_special_values(Graph& graph, const Target& target) {
  // A guard on every activation would slow every network, so only a model that mentions NaN gets them all.
  const bool guards_all = target.drops_nan && deals_with_nan(graph);
  if (target.saturates_floats) for_each_node(graph, put_infinities_back);
  const std::unordered_set<const Node*> early = preprocessing(graph);

  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (node.output_count() != 1 || node.inputs().empty() || !is_float(node.output()->dtype())) return;
    const bool looks_for_nan = guards_all || (target.drops_nan && early.contains(&node));
    const Expr a(rewriter, node.input(0));
    const Expr b(rewriter, node.inputs().back());
    if (is_kind(node, R::Max, R::Min)) {
      Rewriter::replace(node, guarded_extreme(*node.as<ops::Reduce>(), a, b).value());
    } else if (looks_for_nan && is_kind(node, B::Maximum, B::Minimum)) {
      Expr result = emit(node.op(), {a, b});
      for (const Expr& operand : {a, b}) {
        const Expr is_nan = unary(U::IsNan, operand);
        if (!is_nan.constant() || std::ranges::count(to_ints(*is_nan.constant()), 1) > 0)
          result = result - 0 / (1 - cast(is_nan, result.dtype()));  // Zero, or NaN.
      }
      Rewriter::replace(node, result.value());
    } else if (looks_for_nan && node.is<ops::Softmax>()) {
      const Expr marks = reduce(R::Sum, select(unary(U::IsNan, a), a, 0), {node.as<ops::Softmax>()->axis}, true);
      Rewriter::replace(node, (emit(node.op(), {a}) + marks).value());
    } else if (looks_for_nan && (node.as<ops::Unary>() || node.as<ops::Clamp>()) &&
               a.dtype() == node.output()->dtype()) {
      Rewriter::replace(node, select(unary(U::IsNan, a), a, emit(node.op(), {a})).value());
    }
  });
}

void skip_nan_in_searches(Graph& graph) {
  const bool looks_for_nan = deals_with_nan(graph);
  const std::unordered_set<const Value*> raw = raw_values(graph);
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    const auto* search = node.as<ops::ArgExtreme>();
    if ((!search && !is_kind(node, kMaxPool)) || !is_float(node.input(0)->dtype())) return;
    if (!looks_for_nan && !raw.contains(node.input(0))) return;
    const Expr x(rewriter, node.input(0));
    if (search) {
      node.set_input(0, select(unary(U::IsNan, x), search->largest ? -kInfinity : kInfinity, x).value());
    } else {
      Rewriter::replace(node, guarded_pool(*node.as<ops::Pool>(), x).value());
    }
  });
}

void bound_casts_to_integers(Graph& graph, const Target& target) {
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    const auto* op = node.as<ops::Cast>();
    if (op && is_integer(op->to) && is_float(node.input(0)->dtype()))
      Rewriter::replace(node, float_to_integer({rewriter, node.input(0)}, op->to, target).value());
  });
}

void make_casts_exact(Graph& graph) {
  // A model that is fed halves only gains from more precision inside.
  const bool takes_halves = std::ranges::any_of(graph.inputs(), [](const Value* x) { return is_half(x->dtype()); });
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (!node.as<ops::Cast>()) return;
    const Expr x(rewriter, node.input(0));
    const DType to = node.output()->dtype();
    if (to == DType::Bool && (is_float(x.dtype()) || is_index(x.dtype()))) {
      Rewriter::replace(node, ops::binary(B::NotEqual, x, 0).value());
      return;
    }
    if (is_integer(to) && element_size(to) <= 2 && is_integer(x.dtype())) node.set_input(0, wrapped(x, to).value());
    if (is_half(to) && x.dtype() == DType::Float32 && !takes_halves) node.set_input(0, rounded(x, to).value());
    // Between float16 and bfloat16, on a CPU that computes in neither.
    if (is_half(to) && is_half(x.dtype()) && x.dtype() != to) node.set_input(0, rounded(as_float(x), to).value());
  });
}

}  // namespace thaw::exporting
