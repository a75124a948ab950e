// Axes that may turn out to be empty during the run, at the ops that a runtime then gets wrong.
//
// An empty batch gets a blank picture before a pool, and loses it again after it. That second step then sinks through
// the ops that treat each picture alone and cancels the next pool's first step, so a network pays for two copies.

#include "export/lower/rules.h"
#include "ops/blocks.h"
#include "ops/int8.h"
#include "ops/normalize.h"
#include "ops/shape.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;

Type with_batch(const Type& type, const Dim& batch) {
  Dims dims = *type.dims;
  dims[0] = batch;
  return {type.dtype, dims};
}

/// (x): at least one picture.
struct FillBatch {
  static constexpr std::string_view kName = "FillBatch";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in) { return {with_batch(in[0], max(in[0].dim(0), 1))}; }
  bool operator==(const FillBatch&) const = default;
};

/// (x, int64 count[1]): the first pictures.
struct TrimBatch {
  static constexpr std::string_view kName = "TrimBatch";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in) { return {with_batch(in[0], in.sizes(1)->front())}; }
  bool operator==(const TrimBatch&) const = default;
};

Expr batch_of(Expr x) {
  return x.value()->made_by<TrimBatch>() ? x.with(x.value()->producer().input(1)) : slice(shape_of(x), 0, 1);
}

bool has_axis_zero(const Value* axes, int64_t rank) {
  return !axes->constant() || std::ranges::count(distinct_axes(fixed_ints(axes), rank), 0) > 0;
}

/// Whether its first input holds pictures, each of which alone gives one of the result.
bool maps_pictures(const Node& node) {
  const int64_t rank = node.input(0)->type.rank();
  if (const auto* op = node.as<ops::Softmax>()) return normalize_axis(op->axis, rank) != 0;
  if (node.is<ops::Reduce>()) return !has_axis_zero(node.input(1), rank);
  if (node.is<ops::Pad>()) return node.input(0)->type.dim(0) == node.output()->type.dim(0);
  return node
      .is<ops::Conv, ops::ConvTranspose, ops::Pool, ops::Resize, ops::Lrn, ops::DepthToSpace, ops::SpaceToDepth>();
}

/// The inputs that hold the result's pictures. None where the node may mix them.
std::vector<size_t> batched_inputs(const Node& node) {
  if (node.output_count() != 1 || node.inputs().empty() || node.output()->type.rank() < 2) return {};
  if (maps_pictures(node)) return {0};
  const Type& result = node.output()->type;
  const bool joins = node.is<ops::Concat>() && !has_axis_zero(node.input(0), result.rank());
  // Levels are no tensor of their own in every format, and could not be cut.
  if (!joins && (!passes::is_elementwise(node) || node.is<ops::QuantizeLinear>())) return {};
  std::vector<size_t> batched;
  for (size_t i = joins ? 1 : 0; i < node.inputs().size(); ++i) {
    const Type& type = node.input(i)->type;
    if (!joins && (type.rank() < result.rank() || type.dim(0) == 1)) continue;
    if (type.dim(0) != result.dim(0)) return {};
    batched.push_back(i);
  }
  return batched;
}

bool run_on_filled_batch(Node& node, Rewriter& rewriter, const std::vector<size_t>& batched) {
  Exprs in = inputs_of(node, rewriter);
  const Expr batch = batch_of(in[batched[0]]);
  for (const size_t i : batched) in[i] = emit(FillBatch{}, {in[i]});
  if (const auto* op = node.as<ops::ConvTranspose>(); op && !op->growth)
    in[2] = concat({batch_of(in[0]), slice(as_int64(in[2]), 1)}, 0);
  return passes::replace(node, emit(TrimBatch{}, {emit(node.op(), in), batch}));
}

bool sink_trim(Node& node, Rewriter& rewriter) {
  const auto is_trimmed = [&](size_t input) { return node.input(input)->made_by<TrimBatch>() != nullptr; };
  if (node.is<FillBatch>() && is_trimmed(0)) return Rewriter::replace(node, node.input(0)->producer().input(0));
  if (node.is<ops::ShapeOf>() && is_trimmed(0)) {
    const Exprs trim = inputs_of(node.input(0)->producer(), rewriter);
    return passes::replace(node, cast(concat({trim[1], slice(shape_of(trim[0]), 1)}, 0), node.output()->dtype()));
  }
  const std::vector<size_t> batched = batched_inputs(node);
  return std::ranges::any_of(batched, is_trimmed) && run_on_filled_batch(node, rewriter, batched);
}

/// Empty rows become no rows.
Expr guarded_softmax(const Op& op, Expr x) {
  const Expr width = dim_of(x, -1);
  const Expr rows = size_between(x, 0, x.type().rank() - 1) * smaller(width, 1);
  const ops::Softmax along_rows{-1, op.as<ops::Softmax>()->log};
  return reshape(emit(along_rows, {reshape(x, stack({rows, larger(width, 1)}))}), shape_of(x));
}

Exprs guarded_top_k(const Op& op, Expr x, Expr count) {
  const int64_t axis = x.type().rank() - 1;
  Exprs results = emit_all(op, {not_empty(x, axis), larger(count, 1)});
  for (Expr& result : results) result = first_along(result, axis, count);
  return results;
}

/// For sizes of which nothing is known, so that a -1 may stand beside a 0.
Expr guarded_reshape(Expr x, Expr sizes) { return reshape(x, select(less(sizes, 0), open_size_of(x, sizes), sizes)); }

void guard(Node& node, Rewriter& rewriter, const Target& target) {
  const Exprs in = inputs_of(node, rewriter);
  if (node.is<ops::Reshape>() && !in[1].constant() && !in[1].type().elements && node.output()->type.rank() > 1)
    passes::replace(node, guarded_reshape(in[0], as_int64(in[1])));
  if (node.is_erased() || !target.fails_when_empty(node)) return;
  if (node.is<ops::TopK>()) {
    if (passes::scalar_of(node.input(1)).value_or(0) == 0)
      Rewriter::replace(node, values_of(guarded_top_k(node.op(), in[0], in[1])));
  } else if (node.is<ops::Softmax>()) {
    if (!in[0].type().dim(-1).is_number()) passes::replace(node, guarded_softmax(node.op(), in[0]));
  } else if (!in[0].type().dim(0).is_number()) {
    run_on_filled_batch(node, rewriter, {0});
  }
}

}  // namespace

void guard_empty_axes(Graph& graph, const Target& target) {
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) { guard(node, rewriter, target); });
  rewrite(graph, std::vector<Pattern>{{"sink_trim", sink_trim}});
  for_each_node(graph, [](Node& node, Rewriter& rewriter) {
    const Exprs in = inputs_of(node, rewriter);
    if (node.is<FillBatch>()) passes::replace(node, not_empty(in[0], 0));
    if (node.is<TrimBatch>()) passes::replace(node, first_along(in[0], 0, in[1]));
  });
}

}  // namespace thaw::exporting
