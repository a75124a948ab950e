#include "graph/operands.h"

namespace thaw {

std::vector<const Tensor*> pointers_to(const std::vector<Tensor>& tensors) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

Operands::Operands(const std::vector<Type>& types, Inputs tensors) : tensors_(tensors) {
  types_.reserve(types.size());
  for (const Type& type : types) types_.push_back(&type);
}

const Type& Operands::operator[](size_t index) const {
  require(index < types_.size(), "input {} is missing", index);
  return *types_[index];
}

const Tensor* Operands::value(size_t index) const {
  const Type& type = (*this)[index];
  if (type.is_constant()) return &type.value;
  consulted_.resize(types_.size());
  consulted_[index] = true;
  return tensors_.size() == 0 ? nullptr : &tensors_[index];
}

std::optional<Ints> Operands::ints(size_t index) const {
  const Tensor* tensor = value(index);
  return tensor ? std::optional(to_ints(*tensor)) : std::nullopt;
}

std::optional<int64_t> Operands::integer(size_t index) const {
  const Tensor* tensor = value(index);
  return tensor ? std::optional(to_int(*tensor)) : std::nullopt;
}

std::optional<Dims> Operands::elements(size_t index) const {
  constexpr int64_t kMostElementsOfShape = 1 << 20;
  if (const Tensor* known = value(index)) {
    require(known->size() <= kMostElementsOfShape, "input {} is {}, too large for a list of sizes", index, *known);
    return to_dims(to_ints(*known));
  }
  const Type& type = (*this)[index];
  if (type.elements) return type.elements;
  const auto shape = type.shape();
  if (!shape || element_count(*shape) > kMostTrackedElements) return std::nullopt;
  Dims unknown(element_count(*shape));
  for (Dim& element : unknown) element = Dim::unknown_integer();
  return unknown;
}

Dims Operands::elements(size_t index, int64_t count) const {
  if (auto known = elements(index)) {
    require(std::ssize(*known) == count, "input {} must hold {} integers, but is {}", index, count, (*this)[index]);
    return std::move(*known);
  }
  Dims unknown(count);
  for (Dim& element : unknown) element = Dim::unknown_integer();
  return unknown;
}

std::optional<Dims> Operands::sizes(size_t index) const {
  std::optional<Dims> dims = elements(index);
  if (!dims) return dims;
  for (Dim& dim : *dims) {
    dim = dim.as_size();
    require(dim.is_nonnegative(), "the size {} is negative", dim);
    require(!dim.is_number() || dim.number() <= kMostElements, "the size {} is too large", dim);
  }
  return dims;
}

}  // namespace thaw
