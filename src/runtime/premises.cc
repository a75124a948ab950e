#include "runtime/premises.h"

#include <algorithm>
#include <utility>

#include "ops/elementwise.h"
#include "ops/shape.h"

namespace thaw::runtime {
namespace {

/// Without the content of weights, so that the nodes of all layers are alike.
Type sizes_only(const Type& type) {
  const bool may_hold_sizes =
      is_index(type.dtype) && (!type.is_constant() || type.value.size() <= kMostTrackedElements);
  return may_hold_sizes ? type : type.without_content();
}

/// Whether each size of `type` is 1 or that of `result`, whatever the symbols stand for.
bool broadcasts_to(const Type& type, const Type& result) {
  return type.dims && result.dims && type.rank() <= result.rank() &&
         std::equal(type.dims->rbegin(), type.dims->rend(), result.dims->rbegin(),
                    [](const Dim& size, const Dim& whole) { return size == 1 || size == whole; });
}

/// Whether it is plain that the node's shape rule accepts any numbers, and gives what it gave for the symbols.
bool holds_for_any_sizes(const Node& node) {
  if (node.is<ops::Unary, ops::Cast, ops::ShapeOf>()) return true;
  return node.is<ops::Binary, ops::Affine>() && std::ranges::all_of(node.inputs(), [&](const Value* input) {
           return broadcasts_to(input->type, node.output()->type);
         });
}

}  // namespace

Premises::Premises(const std::vector<Type>& inputs) {
  for (const Type& input : inputs) {
    for (const Dim& size : *input.dims) zeros_.bind(size, 0);
  }
}

bool Premises::any_varies(const std::optional<Dims>& dims) const {
  return dims && std::ranges::any_of(*dims, [&](const Dim& dim) { return varies(dim); });
}

std::string Premises::outline(const Type& type) const {
  std::string words = text(" {}", type.dtype);
  const auto add = [&](const Dims& dims) {
    words += ':';
    for (const Dim& dim : dims) words += (follows_from_inputs(dim) ? to_string(dim) : "?") + ',';
  };
  if (type.dims) add(*type.dims);
  if (type.elements) add(*type.elements);
  if (type.is_constant()) add(to_dims(to_ints(type.value)));
  return words;
}

size_t Premises::index_of(const Dim& dim) {
  const size_t index = std::ranges::find(expressions_, dim, &Expression::dim) - expressions_.begin();
  if (index == expressions_.size()) expressions_.push_back({dim});
  return index;
}

void Premises::note_bounds(const std::optional<Dims>& dims, int64_t lowest, int64_t highest) {
  if (!dims) return;
  for (const Dim& dim : *dims) {
    if (dim.is_number() ? lowest <= dim.number() && dim.number() <= highest : !varies(dim)) continue;
    Expression& expression = expressions_[index_of(dim)];
    expression.lowest = std::max(expression.lowest, lowest);
    expression.highest = std::min(expression.highest, highest);
  }
}

void Premises::note_places(Inference& inference, const Node& node) {
  for (size_t i = 0; i < inference.inputs.size(); ++i) {
    for (const auto member : {&Type::dims, &Type::elements}) {
      const std::optional<Dims>& dims = inference.inputs[i].*member;
      for (size_t k = 0; dims && k < dims->size(); ++k) {
        if (varies((*dims)[k])) inference.given.push_back({i, member, k, index_of((*dims)[k])});
      }
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Type& type = node.output(i)->type;
    const int64_t rank = inference.ranks.emplace_back(type.has_rank() ? type.rank() : -1);
    for (size_t axis = 0; std::cmp_less(axis, rank); ++axis) {
      const Dim& size = (*type.dims)[axis];
      if (follows_from_inputs(size)) inference.expected.push_back({i, &Type::dims, axis, index_of(size)});
    }
  }
}

bool Premises::may_depend_on_numbers(const Node& node) const {
  if (holds_for_any_sizes(node)) return false;
  const auto has_varying_shape = [&](const Value* value) { return any_varies(value->type.dims); };
  if (std::ranges::any_of(node.inputs(), has_varying_shape)) return true;
  if (!node.inputs().empty() && std::ranges::any_of(node.outputs(), has_varying_shape)) return true;
  // What is left is arithmetic on shapes, of which most rules do not look at the elements.
  const auto has_varying_elements = [&](const Value* value) { return any_varies(value->type.elements); };
  if (std::ranges::none_of(node.inputs(), has_varying_elements)) return false;
  const Operands operands = node.operands();
  node.op().infer(operands);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.was_consulted(i)) return true;
  }
  return false;
}

void Premises::note(const Node& node) {
  if (!node.regions().empty()) return;
  for (const Value* output : node.outputs()) {
    const bool is_narrow = output->dtype() == DType::Int32;
    note_bounds(output->type.dims, 0, kMostElements);
    note_bounds(output->type.elements, is_narrow ? INT32_MIN : INT64_MIN, is_narrow ? INT32_MAX : INT64_MAX);
  }
  if (!may_depend_on_numbers(node)) return;
  Inference inference{node.op()};
  std::string key(node.op().name());
  for (const Value* input : node.inputs()) key += outline(inference.inputs.emplace_back(sizes_only(input->type)));
  const auto [begin, end] = known_.equal_range(key);
  if (std::any_of(begin, end, [&](const auto& entry) { return inferences_[entry.second].op == node.op(); })) return;
  note_places(inference, node);
  known_.emplace(std::move(key), inferences_.size());
  inferences_.push_back(std::move(inference));
}

void Premises::check(const SymbolValues& symbols) {
  // First these, since shape rules count on inputs that could exist.
  for (Expression& expression : expressions_) {
    const std::optional<int64_t> number = expression.dim.evaluate(symbols);
    require(number && expression.lowest <= *number && *number <= expression.highest,
            "a size is out of range, or an integer wraps around");
    expression.number = *number;
  }
  for (Inference& inference : inferences_) check(inference);
}

void Premises::check(Inference& inference) const {
  for (const Place& place : inference.given)
    (*(inference.inputs[place.type].*place.dims))[place.index] = expressions_[place.expression].number;
  const OutputTypes outputs = inference.op.infer(Operands(inference.inputs, {}));
  const auto has_rank = [](const Type& type, int64_t rank) { return rank < 0 || !type.dims || type.has_rank(rank); };
  const auto has_size = [&](const Place& place) {
    const std::optional<Dims>& dims = outputs[place.type].dims;
    return !dims || !conflict((*dims)[place.index], expressions_[place.expression].number);
  };
  require(std::ranges::equal(outputs, inference.ranks, has_rank) && std::ranges::all_of(inference.expected, has_size),
          "a size is not what its expression gives");
}

}  // namespace thaw::runtime
