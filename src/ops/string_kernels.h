#pragma once

#include <algorithm>
#include <string>

#include "core/work_meter.h"
#include "graph/op.h"
#include "ops/ragged.h"

// What the kernels that read and make strings share.
namespace thaw::ops {

/// Fills the first output with what `function` gives for each string of the first input.
template <class T, class Function>
void map_strings(Inputs in, Outputs out, const Function& function) {
  WorkMeter meter;
  std::ranges::transform(in[0].values<std::string>(), out[0].data<T>(), [&](const std::string& text) {
    meter.count(work_to_read(text));
    T result = function(text);
    if constexpr (std::is_same_v<T, std::string>) count_text(result.size());
    return result;
  });
}

/// The content of a tensor that must hold one string.
inline const std::string& only_string(const Tensor& tensor) {
  require(tensor.dtype() == DType::String && tensor.size() == 1, "one string is needed, not {}", tensor);
  return *tensor.data<std::string>();
}

/// push_back for a result whose size only the data tells. It heeds the limits on memory.
template <class T>
void append(std::vector<T>& items, std::type_identity_t<T> item) {
  if (items.size() == items.capacity()) [[unlikely]]
    require_room(items.size() * sizeof(T));
  items.push_back(std::move(item));
}

/// Fills `strings` with what `function` gives for each row of a ragged tensor of T.
template <class T = int32_t, class Function>
void map_rows(const Tensor& values, const Tensor& splits, Tensor& strings, const Function& function) {
  const Ints offsets = row_splits(splits, values.size());
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    std::string text = function(values.values<T>().subspan(offsets[row], offsets[row + 1] - offsets[row]));
    count_text(text.size());
    strings.data<std::string>()[row] = std::move(text);
  }
}

/// The type of the row splits that give each element of `elements` a row.
inline Type splits_type(const Type& elements) {
  Dim count = elements.dims ? Dim(1) : Dim::unknown();
  for (const Dim& size : elements.dims.value_or(Dims())) count = count * size;
  return {DType::Int64, Dims{count + 1}};
}

/// The type of one string for each row.
inline Type row_strings_type(const Type& splits) {
  const Dim count = splits.dims_of_rank(1)[0];
  require(count != Dim(0), "the row splits are empty");
  return {DType::String, Dims{count - 1}};
}

/// Fills an output of one axis, whether or not the shape rule knew its size.
template <class T>
void set_output(Tensor& output, std::vector<T> items) {
  if (!output.has_value()) output = uninitialized(dtype_of<T>(), {std::ssize(items)});
  std::ranges::move(items, output.data<T>());
}

}  // namespace thaw::ops
