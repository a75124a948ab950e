#include "runtime/lookalikes.h"

#include <algorithm>

#include "runtime/step.h"

namespace thaw::runtime {
namespace {

bool is_weight(const Type& type) {
  return type.is_constant() && is_float(type.dtype) && type.value.size() > kMostTrackedElements;
}

bool is_plain_shape(const Type& type) { return has_fixed_size(type) && !type.elements && !type.is_constant(); }

bool have_same_shape(const Type& a, const Type& b) { return is_plain_shape(a) && !b.elements && a.dims == b.dims; }

bool look_alike(const Value* first, const Value* second) {
  const Type& a = first->type;
  const Type& b = second->type;
  if (a.dtype != b.dtype || a.is_constant() != b.is_constant()) return false;
  if (!a.is_constant()) return have_same_shape(a, b);
  return is_weight(a) ? a.dims == b.dims : identical(a.value, b.value);
}

bool rule_reads_weights(const Node& node) {
  std::vector<Type> types;
  for (const Value* input : node.inputs())
    types.push_back(is_weight(input->type) ? input->type.without_content() : input->type);
  const Operands operands(types, {});
  node.op().infer(operands);
  for (size_t i = 0; i < types.size(); ++i) {
    if (operands.was_consulted(i)) return true;
  }
  return false;
}

}  // namespace

std::optional<size_t> Lookalikes::find_or_add(const Node& node, size_t number) {
  // So that thousands of different siblings take linear time.
  constexpr ptrdiff_t kMostOfOneOp = 32;
  if (!node.regions().empty()) return std::nullopt;
  const auto [begin, end] = known_.equal_range(node.op().name());
  const auto found = std::find_if(begin, end, [&](const auto& entry) {
    return std::ranges::equal(entry.second.node->inputs(), node.inputs(), look_alike) &&
           entry.second.node->op() == node.op();
  });
  if (found != end) return found->second.number;
  if (std::distance(begin, end) < kMostOfOneOp && !rule_reads_weights(node))
    known_.emplace(node.op().name(), Known{&node, number});
  return std::nullopt;
}

bool copy_result_types(const Node& lookalike, Node& node) {
  const auto agree = [](const Value* a, const Value* b) {
    return a->type.is_constant() || have_same_shape(a->type, b->type);
  };
  if (!std::ranges::equal(lookalike.inputs(), node.inputs(), agree)) return false;
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!is_plain_shape(lookalike.output(i)->type)) return false;
    node.output(i)->type = lookalike.output(i)->type;
  }
  return true;
}

}  // namespace thaw::runtime
