#include "api/feed.h"

#include "graph/type.h"
#include "ops/expr.h"
#include "ops/rules.h"

namespace thaw {
namespace {

std::optional<Tensor> cast_harmlessly(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (tensor.dtype() == DType::Float64 && dtype == DType::Float32) return converted(tensor, dtype);
  if (!is_integer(tensor.dtype()) || !(is_integer(dtype) || is_float(dtype))) return std::nullopt;
  // The way back finds lost bits, and doubles find a changed sign.
  Tensor result = converted(tensor, dtype);
  const bool is_exact = identical(converted(result, tensor.dtype()), tensor) &&
                        identical(converted(result, DType::Float64), converted(tensor, DType::Float64));
  return is_exact ? std::optional(std::move(result)) : std::nullopt;
}

std::string shape_advice(const PartialShape& wanted, const Shape& shape) {
  const auto fits_after = [&](const Ints& order) {
    Shape turned;
    for (const int64_t axis : order) turned.push_back(shape[axis]);
    return compatible(wanted, turned);
  };
  if (compatible(wanted, ops::joined({1}, shape))) return "\nIt lacks the batch axis: add one of size 1 in front.";
  if (shape.size() < 3) return "";
  if (const Ints order = ops::to_channels_last(std::ssize(shape)); fits_after(order)) {
    return text("\nIt looks channels-first: transpose it with ({}).", join(order, ", "));
  }
  if (const Ints order = ops::to_channels_first(std::ssize(shape)); fits_after(order)) {
    return text("\nThe model looks channels-first: transpose the array with ({}).", join(order, ", "));
  }
  if (shape.size() == 3 && compatible(wanted, Shape{1, shape[1], shape[2], shape[0]}))
    return "\nIt looks channels-first: transpose it with (1, 2, 0), and add a batch axis of size 1 in front.";
  return "";
}

}  // namespace

Tensor fit_feed(const TensorInfo& input, const Tensor& tensor, std::string_view source) {
  const auto refuse = [&](const auto& found, const std::string& advice) {
    fail(ErrorKind::BadInput, "input '{}' is {}{}, but {} is {}.{}", input.name, input.dtype, describe(input.shape),
         source, found, advice);
  };
  if (!tensor.has_value()) refuse(tensor, "");
  if (!compatible(input.shape, tensor.shape())) refuse(tensor.shape(), shape_advice(input.shape, tensor.shape()));
  std::optional<Tensor> fitted = cast_harmlessly(tensor, input.dtype);
  if (!fitted) {
    const bool was_tried = is_integer(tensor.dtype()) && (is_integer(input.dtype) || is_float(input.dtype));
    refuse(tensor, was_tried ? text("\nA cast to {} would change some of its values.", input.dtype)
                             : text("\nConvert it to {}.", input.dtype));
  }
  return std::move(*fitted);
}

std::string layout_advice(const Tensors& feeds) {
  constexpr int64_t kMostChannels = 4;
  for (const auto& [name, tensor] : feeds) {
    if (tensor.rank() == 4 && tensor.shape()[1] <= kMostChannels && tensor.shape()[3] > kMostChannels)
      return text("\n'{}' is {}, which looks channels-first: transpose it with (0, 2, 3, 1).", name, tensor.shape());
  }
  return "";
}

}  // namespace thaw
