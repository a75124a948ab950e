#include "tools/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensor.h"
#include "tools/results.h"

namespace thaw::tools {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A complex number becomes two.
Tensor as_doubles(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return converted(tensor, DType::Float64);
  const auto wide = std::make_shared<Tensor>(converted(tensor, DType::Complex128));
  return Tensor::view(DType::Float64, {2 * tensor.size()}, wide->bytes().data(), wide);
}

/// The element that is furthest off, and how far.
std::pair<int64_t, double> worst_number(const Tensor& found, const Tensor& expected) {
  const Tensor ours = as_doubles(found);
  const Tensor theirs = as_doubles(expected);
  double range = std::numeric_limits<double>::min();
  std::pair<int64_t, double> worst;
  for (int64_t i = 0; i < ours.size(); ++i) {
    const double a = ours.data<double>()[i];
    const double b = theirs.data<double>()[i];
    if (std::isfinite(b)) range = std::max(range, std::abs(b));
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double gap = std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
    if (gap > worst.second) worst = {i / (ours.size() / found.size()), gap};
  }
  return {worst.first, worst.second / range};
}

/// Indices, flags and strings are right or wrong.
std::pair<int64_t, double> first_unequal(const Tensor& found, const Tensor& expected) {
  int64_t at = 0;
  dispatch(kIntegers | kBool | Types<std::string>(), found.dtype(), [&]<class T>() {
    while (at < found.size() && found.data<T>()[at] == expected.data<T>()[at]) ++at;
  });
  return {at, at < found.size() ? kInfinity : 0};
}

}  // namespace

Difference difference(const Tensor& found, const Tensor& expected) {
  const bool is_real = is_float(found.dtype()) && is_float(expected.dtype());
  if (found.shape() != expected.shape() || (found.dtype() != expected.dtype() && !is_real)) {
    return {kInfinity, text("it is {}, where {} is expected", found, expected)};
  }
  const auto [at, error] =
      is_real || is_complex(found.dtype()) ? worst_number(found, expected) : first_unequal(found, expected);
  if (error == 0) return {};
  return {error, text("at {} it is {}, where {} is expected", position_of(at, found.shape()), value_text(found, at),
                      value_text(expected, at))};
}

}  // namespace thaw::tools
