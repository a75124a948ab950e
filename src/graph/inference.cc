#include "graph/inference.h"

#include <algorithm>
#include <numeric>

#include "core/spending.h"

namespace thaw {
namespace {

// A folded result may be this large, or a few times as large as its inputs, as widened weights are.
constexpr size_t kAlwaysFoldedBytes = size_t{4} << 20U;
constexpr size_t kMostFoldingGrowth = 8;

bool is_trackable(const Type& type) {
  if (!is_index(type.dtype)) return false;
  const auto shape = type.shape();
  return shape && element_count(*shape) <= kMostTrackedElements;
}

void set_elements(Type& type, Dims elements) {
  if (const auto numbers = to_shape(elements)) {
    type.value = converted(Tensor(*type.shape(), *numbers), type.dtype);
  } else {
    type.elements = std::move(elements);
  }
}

// The reference kernel moves the elements' positions in a table. Position 0, which padding writes, is zero.
void track_moves(const Op& op, const Operands& operands, OutputTypes& types) {
  Dims table(1);
  std::vector<Tensor> stand_ins;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!op.moves(i)) {
      if (!operands[i].is_constant()) return;
      stand_ins.push_back(operands[i].value);
      continue;
    }
    if (!is_trackable(operands[i])) return;
    const auto positions = stand_ins.emplace_back(DType::Int64, *operands[i].shape()).values<int64_t>();
    std::iota(positions.begin(), positions.end(), std::ssize(table));
    const Dims elements = *operands.elements(i);
    table.insert(table.end(), elements.begin(), elements.end());
  }
  const std::vector<Tensor> moved = op(stand_ins);
  for (size_t i = 0; i < types.size(); ++i) {
    Dims elements;
    for (const int64_t position : moved[i].values<int64_t>()) elements.push_back(table[position]);
    set_elements(types[i], std::move(elements));
  }
}

/// Arithmetic on numbers may wrap around, which that on sizes refuses.
std::optional<Dims> tracked(const Op& op, const Operands& operands) {
  try {
    return op.track(operands);
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return std::nullopt;
  }
}

void set_types(Node& node, OutputTypes types) {
  for (size_t i = 0; i < types.size(); ++i) node.output(i)->type = std::move(types[i]);
}

// Arithmetic on a loop's shapes cannot be folded before they are known to stay the same, and they are not known to
// until it has been evaluated.
void evaluate_integers(Node& node) {
  if (node.output_count() != 1 || node.output()->type.is_constant() || !is_trackable(node.output()->type)) return;
  if (const auto folded = fold(node.op(), node.inputs(), {node.output()->type}))
    node.output()->type = Type::of(folded->front());
}

}  // namespace

OutputTypes infer_types(const Op& op, const Operands& operands) {
  OutputTypes types = op.infer(operands);
  for (const Type& type : types) {
    require(!type.has_rank() || type.rank() <= kMostAxes, "a tensor may have {} axes at most", kMostAxes);
  }
  if (types.empty() || types[0].is_constant() || !std::ranges::all_of(types, is_trackable)) return types;
  bool moves_known_elements = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    moves_known_elements = moves_known_elements || (op.moves(i) && (operands[i].elements || operands[i].is_constant()));
  }
  if (moves_known_elements) {
    track_moves(op, operands, types);
  } else if (auto elements = tracked(op, operands)) {
    set_elements(types[0], std::move(*elements));
  }
  return types;
}

void rethrow_at(const Node& node, Error& error) {
  if (node.name().empty()) throw;
  rethrow_as(error, text("node '{}' ({}): {}", node.name(), node.op().name(), error.what()));
}

void refresh_types(Node& node) {
  try {
    set_types(node, infer_types(node.op(), node.operands()));
  } catch (Error& error) {
    rethrow_at(node, error);
  }
}

bool try_refresh_types(Node& node) {
  try {
    set_types(node, infer_types(node.op(), node.operands()));
    return true;
  } catch (const Error&) {  // A limit too is left to the run.
    for (Value* output : node.outputs()) output->type = output->type.without_shape();
    return false;
  }
}

void refresh_region(Graph& region, const std::vector<Type>& input_types) {
  require(region.inputs().size() == input_types.size(), "a region takes {} values, but is given {}",
          region.inputs().size(), input_types.size());
  for (size_t i = 0; i < input_types.size(); ++i) region.inputs()[i]->type = input_types[i];
  for (Node& node : region.nodes()) {
    count_revisit();
    if (!node.is_erased() && !node.as<Constant>() && try_refresh_types(node)) evaluate_integers(node);
  }
}

bool may_fold(int64_t elements) {
  try {
    const Folding folding;
    count_work(elements);
    return true;
  } catch (const Error&) {  // The limit on folding.
    return false;
  }
}

std::optional<std::vector<Tensor>> fold(const Op& op, const Values& inputs, const OutputTypes& types) {
  if (!op.has_kernel() || op.purity() == Purity::Volatile) return std::nullopt;
  if (!std::ranges::all_of(inputs, [](const Value* input) { return input->type.is_constant(); })) return std::nullopt;
  std::vector<Tensor> tensors;
  size_t allowed = kAlwaysFoldedBytes;
  int64_t work = 0;
  for (const Value* input : inputs) {
    tensors.push_back(input->type.value);
    allowed += kMostFoldingGrowth * tensors.back().bytes().size();
    work = std::max(work, tensors.back().size());
  }
  bool is_relied_on = false;
  try {
    for (const Type& type : types) {
      const auto shape = type.shape();
      if (type.list || (shape && byte_size(type.dtype, *shape) > allowed)) return std::nullopt;
      if (shape) work = std::max(work, element_count(*shape));
    }
    // Shapes and axes always fold, since translators and patterns rely on them.
    if (work <= kMostTrackedElements || op.is_view()) {
      is_relied_on = std::ranges::all_of(types, [](const Type& type) { return is_plain(type.dtype) && type.shape(); });
      return op(tensors);
    }
    const Folding folding;
    count_work(work);
    return op(tensors);
  } catch (const Error& error) {
    if (is_relied_on) rethrow_if_exhausted(error);
    return std::nullopt;  // A run that gets here reports it.
  }
}

}  // namespace thaw
