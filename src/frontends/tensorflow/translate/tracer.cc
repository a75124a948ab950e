#include "frontends/tensorflow/translate/tracer.h"

namespace thaw::tf {
namespace {

std::vector<Type> types_of(const Symbols& symbols) {
  std::vector<Type> types;
  for (const Symbol& symbol : symbols) {
    if (symbol.obstacle) break;
    types.push_back(symbol.value ? symbol.value->type.without_content()
                                 : Type::of(symbol.variable->dtype, symbol.variable->shape));
  }
  return types;
}

}  // namespace

void Tracer::add_feeds(const std::vector<Feed>& feeds, Symbols& symbols) {
  for (size_t i = 0; i < feeds.size(); ++i) {
    symbols[i].origin = {trace_.size(), 0};
    trace_.push_back({.name = feeds[i].name, .op = "Placeholder", .outputs = types_of({symbols[i]}), .is_fed = true});
  }
}

void Tracer::mark_fetches(const Symbols& symbols) {
  for (const Symbol& symbol : symbols) {
    if (symbol.origin) trace_[symbol.origin->node].is_fetched = true;
  }
}

std::optional<size_t> Tracer::leave(const Symbols& inputs, const Symbols& outputs, const Obstacle* obstacle,
                                    const Attrs::Names& asked_attributes) {
  const auto [node, size_before] = entered_.back();
  entered_.pop_back();
  if (trace_.size() > size_before) return std::nullopt;

  TracedNode traced{.op = node->op, .outputs = types_of(outputs), .asked_attributes = asked_attributes};
  for (const auto& [call, size] : entered_) traced.name += call->name.substr(0, call->name.rfind('/') + 1);
  traced.name += node->name;
  traced.is_unsupported = obstacle != nullptr && obstacle->node == node->name;
  for (const Symbol& input : inputs) {
    if (input.origin) traced.inputs.push_back(*input.origin);
  }
  trace_.push_back(std::move(traced));
  return size_before;
}

}  // namespace thaw::tf
