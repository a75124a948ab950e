#include <algorithm>
#include <limits>

#include "core/half.h"
#include "core/tensor.h"

namespace thaw {
namespace {

/// C++ leaves a float that does not fit undefined. This gives what TensorFlow gives on x86.
template <class To, class From>
To float_to_integer(From value) {
  using Wide = std::conditional_t<(std::numeric_limits<To>::digits <= 31), int32_t, int64_t>;
  constexpr auto kLimit = -static_cast<From>(std::numeric_limits<Wide>::min());
  if (std::is_same_v<To, std::uint64_t> && value >= kLimit && value < 2 * kLimit) return static_cast<To>(value);
  return static_cast<To>(value >= -kLimit && value < kLimit ? static_cast<Wide>(value)
                                                            : std::numeric_limits<Wide>::min());
}

template <class To, class From>
To cast_element(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    return cast_element<To>(value.real());
  } else if constexpr (kIsComplex<To> && !kIsComplex<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return float_to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

void widen_halves(const Tensor& from, Tensor& to) {
  const auto* bits = reinterpret_cast<const std::uint16_t*>(from.bytes().data());
  std::transform(bits, bits + from.size(), to.data<float>(),
                 from.dtype() == DType::Float16 ? float16_to_float : bfloat16_to_float);
}

void narrow_to_halves(const Tensor& from, Tensor& to) {
  std::ranges::transform(from.values<float>(), reinterpret_cast<std::uint16_t*>(to.bytes().data()),
                         to.dtype() == DType::Float16 ? float_to_float16 : float_to_bfloat16);
}

}  // namespace

void convert(const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) return copy_elements(from, 0, to, 0, from.size());
  if (is_half(to.dtype())) return narrow_to_halves(converted(from, DType::Float32), to);
  if (is_half(from.dtype())) {
    return to.dtype() == DType::Float32 ? widen_halves(from, to) : convert(converted(from, DType::Float32), to);
  }
  dispatch(kNumbers | kBool, from.dtype(), [&]<class From>() {
    dispatch(kNumbers | kBool, to.dtype(), [&]<class To>() {
      const From* source = from.data<From>();
      To* target = to.data<To>();
      for (int64_t i = 0, count = from.size(); i < count; ++i) target[i] = cast_element<To>(source[i]);
    });
  });
}

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result = uninitialized(dtype, tensor.shape());
  convert(tensor, result);
  return result;
}

}  // namespace thaw
