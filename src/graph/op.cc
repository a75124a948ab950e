#include "graph/op.h"

#include <algorithm>
#include <numeric>

namespace thaw {

std::vector<Tensor> allocate_outputs(const OutputTypes& types) {
  std::vector<Tensor> outputs;
  for (const Type& type : types) {
    auto shape = type.list ? std::nullopt : type.shape();
    outputs.push_back(shape ? uninitialized(type.dtype, std::move(*shape)) : Tensor());
  }
  return outputs;
}

void Op::evaluate(Inputs inputs, Outputs outputs) const {
  // Kernels need not think of empty results.
  if (!outputs.empty() && std::ranges::all_of(outputs, [](const Tensor& output) { return output.size() == 0; })) return;
  if (is_view()) return copy_elements(inputs[0], 0, outputs[0], 0, inputs[0].size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() == DType::String && moves(i)) return move_strings(inputs, outputs);
  }
  self_->evaluate(inputs, outputs);
}

// The kernel moves the strings' positions in a table. Position 0, which padding writes, is the empty string.
void Op::move_strings(Inputs inputs, Outputs outputs) const {
  std::vector<std::string_view> table(1);
  std::vector<Tensor> stand_ins;
  for (size_t i = 0; i < inputs.size(); ++i) {
    stand_ins.push_back(moves(i) ? uninitialized(DType::Int64, inputs[i].shape()) : inputs[i]);
    if (!moves(i)) continue;
    const auto positions = stand_ins.back().values<int64_t>();
    std::iota(positions.begin(), positions.end(), std::ssize(table));
    const auto strings = inputs[i].values<std::string>();
    table.insert(table.end(), strings.begin(), strings.end());
  }
  const std::vector<Tensor> moved = (*this)(stand_ins);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].has_value()) outputs[i] = Tensor(DType::String, moved[i].shape());
    std::ranges::transform(moved[i].values<int64_t>(), outputs[i].data<std::string>(),
                           [&](int64_t position) { return std::string(table[position]); });
  }
}

std::vector<Tensor> Op::operator()(const std::vector<Tensor>& inputs) const {
  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const Tensor& input : inputs) types.push_back(Type::of(input));
  const std::vector<const Tensor*> pointers = pointers_to(inputs);
  const OutputTypes output_types = infer(Operands(types, pointers));
  if (is_view()) return {inputs[0].reshaped(output_types[0].shape().value())};
  std::vector<Tensor> outputs = allocate_outputs(output_types);
  evaluate(pointers, outputs);
  return outputs;
}

}  // namespace thaw
