#include "graph/op.h"

#include <algorithm>
#include <numeric>
#include "core/spending.h"

namespace thaw {
namespace {

/// Keeps the bytes of the strings on the budget for as long as they live.
void charge_strings(Outputs outputs, size_t bytes) {
  const auto strings = std::ranges::find(outputs, DType::String, &Tensor::dtype);
  if (strings == outputs.end() || !strings->owns_memory()) return;
  auto owner = std::make_shared<std::pair<Tensor, Charge>>(*strings, Charge(bytes));
  *strings = Tensor::view(DType::String, strings->shape(), strings->bytes().data(), std::move(owner));
}

}  // namespace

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
  // An output that the kernel decides on has no dtype yet, so the inputs must tell too.
  bool has_strings = !outputs.empty() && outputs[0].dtype() == DType::String;
  bool moves_strings = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    has_strings = has_strings || inputs[i].dtype() == DType::String || inputs[i].dtype() == DType::List;
    moves_strings = moves_strings || (inputs[i].dtype() == DType::String && moves(i));
  }
  if (!has_strings) return self_->evaluate(inputs, outputs);
  const TextTally tally;
  moves_strings ? move_strings(inputs, outputs) : self_->evaluate(inputs, outputs);
  if (tally.bytes > 0) charge_strings(outputs, tally.bytes);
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
    for (const int64_t position : moved[i].values<int64_t>()) count_text(table[position].size());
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
