// Runtimes have few kernels for halves, small integers and booleans.

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/suppression.h"

namespace thaw::exporting {
namespace {

bool may_widen(const Node& node) {
  if (const auto* cumulative = node.as<ops::Cumulative>()) return !cumulative->product;
  return node.is<ops::Unary, ops::Binary, ops::Reduce, ops::ArgExtreme, ops::TopK, ops::NonZero, ops::ScatterNd>() ||
         is_kind(node, kResizeNearest, kMaxPool);
}

/// The extreme of no elements is an end of int32, which a cast to a narrower signed integer would wrap around.
Expr within_range_of(DType narrow, const Node& node, Expr wide) {
  if ((narrow != DType::Int8 && narrow != DType::Int16) || !is_kind(node, R::Max, R::Min)) return wide;
  const int highest = narrow == DType::Int8 ? INT8_MAX : INT16_MAX;
  return is_kind(node, R::Max) ? larger(wide, -highest - 1) : smaller(wide, highest);
}

// f(narrow x)  ->  Cast(f(Cast(x)))
bool widen(Node& node, Rewriter& rewriter) {
  if (node.inputs().empty() || node.output_count() == 0 || node.op().is_view()) return false;
  const DType narrow = data_dtype(node);
  if (!is_plain(narrow) || element_size(narrow) > 2) return false;
  if (!node.op().moves(0) && !node.op().moves(1) && !may_widen(node)) return false;
  if (narrow == DType::Bool && is_kind(node, B::And, B::Or, B::Xor, U::Not)) return false;
  if (is_kind(node, B::LeftShift, B::RightShift)) return false;  // They depend on the width.
  const DType wide = is_half(narrow) || is_kind(node, kResizeNearest, kMaxPool) ? DType::Float32 : DType::Int32;
  Exprs inputs;
  for (Value* input : node.inputs()) {
    const bool is_data = input->dtype() == narrow && !(node.as<ops::Select>() && inputs.empty());
    inputs.push_back(cast({rewriter, input}, is_data ? wide : input->dtype()));
  }
  Values results;
  for (const Expr& result : emit_all(node.op(), inputs)) {
    const DType wanted = node.output(results.size())->dtype();
    // The largest of no booleans is the lowest integer, which is false.
    const bool is_truth = wanted == DType::Bool && result.dtype() == wide;
    results.push_back((is_truth ? less(0, result) : cast(within_range_of(narrow, node, result), wanted)).value());
  }
  return Rewriter::replace(node, results);
}

/// The dtype that every runtime takes at this input, for indices, axes and thresholds.
DType usual_dtype(const Node& node, size_t input) {
  const DType dtype = node.input(input)->dtype();
  if (node.is<ops::NonMaxSuppression, ops::CombinedSuppression>()) return is_float(dtype) ? DType::Float32 : dtype;
  const bool is_place = node.is<ops::ScatterNd, ops::Reduce, ops::ArgExtreme, ops::Cumulative, ops::TopK>()
                            ? input == 1
                            : (node.op().moves(0) || node.op().moves(1)) && !node.op().moves(input);
  return is_place && is_integer(dtype) && !is_index(dtype) ? DType::Int32 : dtype;
}

bool cast_settings(Node& node, Rewriter& rewriter) {
  bool changed = false;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (usual_dtype(node, i) == node.input(i)->dtype()) continue;
    node.set_input(i, cast({rewriter, node.input(i)}, usual_dtype(node, i)).value());
    changed = true;
  }
  return changed;
}

bool widen_found_index(Node& node, Rewriter& rewriter) {
  const auto* op = node.as<ops::ArgExtreme>();
  if (!op || is_index(op->dtype)) return false;
  const Expr index = emit(ops::ArgExtreme{op->largest, DType::Int32}, inputs_of(node, rewriter));
  return Rewriter::replace(node, cast(index, op->dtype).value());
}

}  // namespace

std::vector<Pattern> dtype_patterns() {
  return {{"cast_settings", cast_settings}, {"widen_found_index", widen_found_index}, {"widen", widen}};
}

}  // namespace thaw::exporting
