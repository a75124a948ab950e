#include "frontends/tensorflow/translate/tracer.h"

#include <numeric>

#include "frontends/tensorflow/opencv/dialect.h"

namespace thaw::tf {
namespace {

std::vector<Type> types_of(const Bindings& bindings) {
  std::vector<Type> types;
  for (const Binding& binding : bindings) {
    if (binding.obstacle) break;
    types.push_back(binding.value ? binding.value->type.without_content()
                                  : Type::of(binding.variable->dtype, binding.variable->shape));
  }
  return types;
}

/// Scalars and wide integers are settings and shapes, not weights.
int64_t parameters_of(const frontends::TracedNode& node) {
  const std::string_view op = opencv::without_prefix(node.op);
  const bool is_stored = op == "Const" || op == "VarHandleOp" || op == "Variable" || op == "VariableV2";
  if (!is_stored || node.outputs.empty()) return 0;
  const Type& type = node.outputs[0];
  const bool is_weight = is_float(type.dtype) || type.dtype == DType::Int8 || type.dtype == DType::UInt8;
  const std::optional<Shape> shape = type.shape();
  if (!is_weight || !shape || shape->empty()) return 0;
  // A variable's declared shape has not been checked, and must not be refused here.
  const double count = std::accumulate(shape->begin(), shape->end(), 1.0, std::multiplies());
  return count <= static_cast<double>(kMostElements) ? static_cast<int64_t>(count) : 0;
}

}  // namespace

void Tracer::add_feeds(const std::vector<Feed>& feeds, Bindings& bindings) {
  for (size_t i = 0; i < feeds.size(); ++i) {
    bindings[i].origin = {trace_.size(), 0};
    trace_.push_back({.name = feeds[i].name, .op = "Placeholder", .outputs = types_of({bindings[i]}), .is_fed = true});
  }
}

void Tracer::mark_fetches(const Bindings& bindings) {
  for (const Binding& binding : bindings) {
    if (binding.origin) trace_[binding.origin->node].is_fetched = true;
  }
}

std::optional<size_t> Tracer::leave(const Bindings& inputs, const Bindings& outputs, bool has_failed,
                                    const Attrs::Names& asked_attributes) {
  const auto [node, size_before] = entered_.back();
  entered_.pop_back();
  if (trace_.size() > size_before) return std::nullopt;

  frontends::TracedNode traced{.op = node->op, .outputs = types_of(outputs), .asked_attributes = asked_attributes};
  for (const auto& [call, size] : entered_) traced.name += call->name.substr(0, call->name.rfind('/') + 1);
  traced.name += node->name;
  traced.is_unsupported = has_failed;
  traced.parameters = parameters_of(traced);
  for (const Binding& input : inputs) {
    if (input.origin) traced.inputs.push_back(*input.origin);
  }
  trace_.push_back(std::move(traced));
  return size_before;
}

}  // namespace thaw::tf
