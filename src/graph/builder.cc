#include "graph/builder.h"

#include <algorithm>

#include "graph/inference.h"

namespace thaw {

Values Builder::emit_all(const Op& op, const Values& inputs, Regions regions) {
  std::vector<const Type*> input_types;
  for (const Value* input : inputs) input_types.push_back(&input->type);
  OutputTypes types = infer_types(op, Operands(std::move(input_types), regions));

  Values results;
  if (!types.empty() && regions.empty() && std::ranges::all_of(types, &Type::is_constant)) {
    for (const Type& type : types) results.push_back(constant(type.value));
  } else if (const auto folded = fold(op, inputs, types)) {
    for (const Tensor& tensor : *folded) results.push_back(constant(tensor));
  } else {
    results = graph_->insert(position_, op, provenance_, inputs, std::move(types), std::move(regions)).outputs();
  }
  return results;
}

Values Builder::emit_copy(const Graph& other, const Values& arguments) {
  return graph_->insert_copy(position_, other, arguments);
}

Value* Builder::constant(Tensor tensor) {
  OutputTypes types{Type::of(tensor)};
  return graph_->insert(position_, Constant{std::move(tensor)}, provenance_, {}, std::move(types)).output();
}

}  // namespace thaw
