#include "tools/results.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/tensor.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

constexpr int64_t kValuesShown = 12;
constexpr size_t kLettersShown = 60;

std::string range_text(const Tensor& tensor) {
  const Tensor wide = converted(tensor, DType::Float64);
  const std::span<const double> values = wide.values<double>();
  int64_t least = -1;
  int64_t most = -1;
  int64_t nans = 0;
  double sum = 0;
  for (int64_t i = 0; i < wide.size(); ++i) {
    if (std::isnan(values[i])) {
      ++nans;
      continue;
    }
    if (least < 0 || values[i] < values[least]) least = i;
    if (most < 0 || values[i] > values[most]) most = i;
    sum += values[i];
  }
  if (most < 0) return "all NaN";
  return text("min {}, mean {:g}, max {} at {}{}", value_text(tensor, least), sum / (wide.size() - nans),
              value_text(tensor, most), position_of(most, tensor.shape()), nans > 0 ? text(", {} NaN", nans) : "");
}

}  // namespace

std::string value_text(const Tensor& tensor, int64_t at) {
  if (tensor.dtype() == DType::String) {
    const std::string& value = tensor.data<std::string>()[at];
    return text("\"{}\"{}", harmless(value.substr(0, kLettersShown)), value.size() > kLettersShown ? "..." : "");
  }
  if (is_half(tensor.dtype())) return value_text(converted(tensor, DType::Float32), at);
  std::string shown;
  dispatch(kNumbers | kBool, tensor.dtype(), [&]<class T>() {
    const T value = tensor.data<T>()[at];
    if constexpr (kIsComplex<T>) {
      shown = text("{:g}{:+g}i", value.real(), value.imag());
    } else if constexpr (std::is_floating_point_v<T>) {
      shown = text("{:g}", value);
    } else {
      shown = text("{}", value);
    }
  });
  return shown;
}

Ints position_of(int64_t offset, const Shape& shape) {
  Ints position = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) position[axis] = offset / position[axis] % shape[axis];
  return position;
}

std::string summarize(const std::string& name, const Tensor& tensor) {
  const Tensor values = is_half(tensor.dtype()) ? converted(tensor, DType::Float32) : tensor;
  std::string lines = text("{}  {}\n", harmless(name), tensor);
  if (values.size() > 0) {
    lines += ' ';
    for (int64_t i = 0; i < std::min(values.size(), kValuesShown); ++i) lines += ' ' + value_text(values, i);
    lines += values.size() > kValuesShown ? " ...\n" : "\n";
  }
  if (values.size() > kValuesShown && is_plain(values.dtype()) && !is_complex(values.dtype())) {
    lines += text("  {}\n", range_text(values));
  }
  return lines;
}

}  // namespace thaw::tools
