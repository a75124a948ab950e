#include <algorithm>

#include "backends/fusion/patterns.h"
#include "ops/control.h"
#include "ops/expr.h"
#include "ops/gather.h"
#include "ops/int8.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace thaw::fusion {
namespace {

using ops::While;

constexpr int64_t kMostHoistedFloats = 16 << 20;

/// MatMul(x[step], w) or MatMul(Concat(x[step], others...), w) in a loop's body, where w is constant and the loop does
/// not change x.
struct InputProduct {
  /// The place of x among the loop's values.
  size_t place;
  Value* step;
  /// The size of x's last axis.
  int64_t depth;
  Values others;
  Tensor weights;

  static std::optional<InputProduct> of(const Node& node, const Graph& body, int64_t most_rows) {
    // A node that its shape rule refuses stays in a loop's body, with no rank, in case the loop never runs.
    const bool is_product = node.op() == Op(ops::MatMul()) || node.op() == Op(ops::IntegerProduct{ops::MatMul()});
    const Type* result = is_product && node.inputs().size() == 2 ? &node.output()->type : nullptr;
    if (!result || result->dtype != DType::Float32 || !result->has_rank()) return std::nullopt;
    const Tensor* weights = node.input(1)->constant();
    if (!weights || weights->rank() != 2 || weights->size() == 0) return std::nullopt;
    Values parts = {node.input(0)};
    if (const Node& concat = node.input(0)->producer(); concat.as<ops::Concat>()) {
      const Tensor* axis = concat.input(0)->constant();
      if (axis == nullptr || !is_last_axis({to_int(*axis)}, node.input(0)->type)) return std::nullopt;
      parts.assign(concat.inputs().begin() + 1, concat.inputs().end());
    }
    const Node& gather = parts[0]->producer();
    if (gather.op() != Op(ops::Gather()) || !gather.input(1)->type.has_rank(0) ||
        gather.input(2)->constant() == nullptr || to_int(*gather.input(2)->constant()) != 0) {
      return std::nullopt;
    }
    const auto place = static_cast<size_t>(std::ranges::find(body.inputs(), gather.input(0)) - body.inputs().begin());
    const std::optional<Shape> sequence = gather.input(0)->type.shape();
    if (place == body.inputs().size() || !While::is_invariant(body, place) || !sequence || sequence->size() != 3 ||
        (*sequence)[2] > weights->shape()[0] || (*sequence)[1] > most_rows ||
        element_count(*sequence, 0, 2) > kMostHoistedFloats / weights->shape()[1]) {
      return std::nullopt;
    }
    // The Concat would refuse parts whose rows differ, and the sum that takes its place would broadcast them.
    const auto has_same_rows = [&](const Value* part) {
      return part->type.has_rank(2) && part->type.dim(0) == (*sequence)[1];
    };
    if (!std::ranges::all_of(parts, has_same_rows)) return std::nullopt;
    return InputProduct{place, gather.input(1), (*sequence)[2], {parts.begin() + 1, parts.end()}, *weights};
  }

  /// Rows [begin, end) of the weights, as a view, so that every plan and every cut finds them in the WeightCache.
  Tensor rows(int64_t begin, int64_t end) const {
    const auto owner = std::make_shared<Tensor>(weights);
    const int64_t columns = weights.shape()[1];
    return Tensor::view(DType::Float32, {end - begin, columns}, owner->data<float>() + begin * columns, owner);
  }
};

}  // namespace

// While(x) { MatMul(Concat(x[i], h), w) }  ->  While(all = MatMul(x, top of w)) { all[i] + MatMul(h, rest of w) }
// A step of a recurrent layer reads all its weights for a row or two. The input's share is done for all steps at once.
bool hoist_input_products(Node& loop, Rewriter& rewriter, const Capabilities& capabilities) {
  if (!loop.as<While>()) return false;
  const int64_t most_rows = capabilities.most_hoisted_rows;
  const Graph& original = loop.region(While::kBody);
  if (std::ranges::none_of(original.nodes(),
                           [&](const Node& node) { return InputProduct::of(node, original, most_rows).has_value(); })) {
    return false;
  }
  Regions regions;
  for (const auto& region : loop.regions()) regions.push_back(region->clone());
  Graph& body = *regions[While::kBody];
  Values arguments = loop.inputs();
  for (auto position = body.nodes().begin(); position != body.nodes().end(); ++position) {
    const std::optional<InputProduct> product =
        position->is_erased() ? std::nullopt : InputProduct::of(*position, body, most_rows);
    if (!product) continue;
    rewriter.set_provenance(position->provenance());
    const ops::Expr sequence(rewriter, arguments[product->place]);
    arguments.push_back(ops::emit(position->op(), {sequence, sequence.with(product->rows(0, product->depth))}).value());

    regions[While::kCondition]->add_input(position->name(), arguments.back()->type);
    Rewriter inside(body, position);
    const ops::Expr hoisted(inside, body.add_input(position->name(), arguments.back()->type));
    Values outputs = body.outputs();
    outputs.push_back(hoisted.value());
    body.set_outputs(outputs);

    ops::Expr result = gather(hoisted, hoisted.with(product->step));
    if (!product->others.empty()) {
      ops::Exprs others;
      for (Value* other : product->others) others.push_back(hoisted.with(other));
      const Tensor rest = product->rows(product->depth, product->weights.shape()[0]);
      result =
          result + ops::emit(position->op(), {others.size() == 1 ? others[0] : concat(others, -1), hoisted.with(rest)});
    }
    Rewriter::replace(*position, result.value());
  }
  body.collect_garbage();
  rewriter.set_provenance(loop.provenance());
  Values results = rewriter.emit_all(While(), arguments, std::move(regions));
  results.resize(loop.output_count());
  return Rewriter::replace(loop, results);
}

}  // namespace thaw::fusion
