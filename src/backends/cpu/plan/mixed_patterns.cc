#include "backends/cpu/kernels/casts.h"
#include "backends/cpu/plan/mixed_ops.h"
#include "backends/cpu/plan/patterns.h"
#include "ops/elementwise.h"
#include "ops/resize.h"
#include "ops/shape.h"

namespace thaw::cpu {
namespace {

std::optional<MixedPointwise> as_mixed(const Node& node) {
  if (const auto* pointwise = node.as<fusion::Pointwise>()) return MixedPointwise{*pointwise};
  const auto* mixed = node.as<MixedPointwise>();
  return mixed ? std::optional(*mixed) : std::nullopt;
}

/// What this float32 value is cast from, if it is.
Value* before_cast(const Value* value) {
  return value->dtype() == DType::Float32 && value->made_by<ops::Cast>() ? value->producer().input(0) : nullptr;
}

/// The node that makes this value, if nothing else reads it and it gathers a vector of a table's rows.
const Node* gather_of_rows(const Value* value) {
  const auto* gather = value->made_by<ops::Gather>();
  if (!gather || gather->batch_dims != 0 || !value->has_one_reader()) return nullptr;
  const Node& node = value->producer();
  const Tensor* axis = node.input(2)->constant();
  return axis && to_int(*axis) == 0 && node.input(0)->type.has_rank() && node.input(1)->type.has_rank(1) ? &node
                                                                                                         : nullptr;
}

/// Whether this is a product of matrix[n, m] and weights[n, 1], which nothing else reads.
bool weighs_rows(const Value* value) {
  const Node& node = value->producer();
  if (node.op() != Op(ops::Binary{ops::Binary::Kind::Mul}) || !value->has_one_reader()) return false;
  const Type& matrix = node.input(0)->type;
  const Type& weights = node.input(1)->type;
  return matrix.has_rank(2) && weights.has_rank(2) && weights.dim(0) == matrix.dim(0) && weights.dim(1) == 1;
}

/// The node that makes this value, if it is of this kind and nothing else reads it.
const Node* unshared_binary(const Value* value, ops::Binary::Kind kind) {
  return value->producer().op() == Op(ops::Binary{kind}) && value->has_one_reader() ? &value->producer() : nullptr;
}

/// Whether this is the int64 vector 0, 1, 2, ...
bool counts_from_zero(const Value* value) {
  if (value->dtype() != DType::Int64 || !value->type.has_rank(1)) return false;
  if (const Tensor* numbers = value->constant()) return to_ints(*numbers) == iota(numbers->size());
  const auto has_input = [&](size_t index, int64_t number) {
    const Tensor* input = value->producer().input(index)->constant();
    return input && input->size() == 1 && to_int(*input) == number;
  };
  return value->made_by<ops::Range>() && has_input(0, 0) && has_input(2, 1);
}

}  // namespace

// Pointwise(Cast(x), ...)  ->  MixedPointwise(x, ...), unless x is broadcast.
// Cast(Pointwise(...))     ->  MixedPointwise(...), unless the floats are read elsewhere too.
bool absorb_casts(Node& node, Rewriter& rewriter) {
  if (const auto* cast = node.as<ops::Cast>()) {
    const Value* floats = node.input(0);
    const std::optional<MixedPointwise> before = as_mixed(floats->producer());
    if (!before || floats->dtype() != DType::Float32 || !floats->has_one_reader() ||
        !find_conversion(DType::Float32, cast->to))
      return false;
    return Rewriter::replace(node,
                             rewriter.emit(MixedPointwise{before->pointwise, cast->to}, floats->producer().inputs()));
  }
  const std::optional<MixedPointwise> mixed = as_mixed(node);
  if (!mixed) return false;
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    Value* source = before_cast(input);
    const bool is_whole = inputs.size() == 1 || same_shape(input->type, node.output()->type);
    if (source && is_whole && find_conversion(source->dtype(), DType::Float32)) input = source;
  }
  return inputs != node.inputs() && Rewriter::replace(node, rewriter.emit(*mixed, inputs));
}

// ResizeBilinear(Cast(uint8 x))  ->  ResizeBilinear(x), which converts only the pixels that it reads. So CropAndResize.
bool resample_bytes(Node& node, Rewriter& rewriter) {
  const auto* resize = node.as<ops::Resize>();
  if (resize ? resize->method != ops::Resize::Method::Bilinear : !node.is<ops::CropAndResize>()) return false;
  Values inputs = node.inputs();
  inputs[0] = before_cast(inputs[0]);
  if (!inputs[0] || inputs[0]->dtype() != DType::UInt8 || !node.input(0)->has_one_reader()) return false;
  return Rewriter::replace(node, rewriter.emit(node.op(), inputs));
}

// SegmentReduce(Gather(table, rows) [* weights], ids)  ->  GatherAndReduce(table, rows, [weights,] ids)
bool reduce_gathered_rows(Node& node, Rewriter& rewriter) {
  const auto* reduction = node.as<ops::SegmentReduce>();
  if (!reduction || !node.input(1)->type.has_rank(1)) return false;
  const Value* data = node.input(0);
  const bool weighted = weighs_rows(data) && reduction->kind == ops::SegmentReduce::Kind::Sum;
  const Node* gather = gather_of_rows(weighted ? data->producer().input(0) : data);
  if (!gather) return false;
  Values inputs = {gather->input(0), gather->input(1)};
  if (weighted) inputs.push_back(data->producer().input(1));
  inputs.insert(inputs.end(), node.inputs().begin() + 1, node.inputs().end());
  return Rewriter::replace(node, rewriter.emit(GatherAndReduce{*reduction, weighted}, inputs));
}

// Select(Equal(labels[..., 1], [0, 1, 2, ...]), on, off)  ->  OneHot(labels, on, off), where those two are scalars.
bool find_one_hot(Node& node, Rewriter& rewriter) {
  if (!node.is<ops::Select>() || !node.input(1)->type.has_rank(0) || !node.input(2)->type.has_rank(0)) return false;
  const Node& equal = node.input(0)->producer();
  if (equal.op() != Op(ops::Binary{ops::Binary::Kind::Equal}) || !is_plain(node.output()->dtype())) return false;
  Value* labels = equal.input(0);
  const Tensor* classes = equal.input(1)->constant();
  if (labels->dtype() != DType::Int64 || !labels->type.has_rank() || labels->type.rank() == 0 ||
      labels->type.dim(-1) != 1 || !classes || classes->rank() != 1 || to_ints(*classes) != iota(classes->size()))
    return false;
  return Rewriter::replace(node, rewriter.emit(OneHot{classes->size()}, {labels, node.input(1), node.input(2)}));
}

// Gather(table, Select(columns < lengths[..., 1], starts[..., 1] + columns, padding), 0)  ->  GatherRuns, where the
// columns are 0, 1, 2, ...
bool gather_runs(Node& node, Rewriter& rewriter) {
  const auto* gather = node.as<ops::Gather>();
  if (!gather || gather->batch_dims != 0 || !node.input(1)->made_by<ops::Select>()) return false;
  const Node& select = node.input(1)->producer();
  const Node* less = unshared_binary(select.input(0), ops::Binary::Kind::Less);
  const Node* sum = unshared_binary(select.input(1), ops::Binary::Kind::Add);
  const Tensor* axis = node.input(2)->constant();
  if (!less || !sum || !axis || to_int(*axis) != 0 || !select.input(2)->type.has_rank(0)) return false;
  Value* table = node.input(0);
  Value* columns = less->input(0);
  Value* lengths = less->input(1);
  Value* starts = sum->input(0);
  if (!table->type.has_rank() || !is_plain(table->dtype()) || sum->input(1) != columns || !counts_from_zero(columns) ||
      !same_shape(starts->type, lengths->type) || starts->type.rank() == 0 || starts->type.dim(-1) != 1)
    return false;
  return Rewriter::replace(node, rewriter.emit(GatherRuns{}, {table, starts, lengths, columns, select.input(2)}));
}

// Gather(strings)  ->  GatherStrings
bool gather_strings(Node& node, Rewriter& rewriter) {
  const auto* gather = node.as<ops::Gather>();
  if (!gather || node.output()->dtype() != DType::String) return false;
  return Rewriter::replace(node, rewriter.emit(GatherStrings{*gather}, node.inputs()));
}

}  // namespace thaw::cpu
