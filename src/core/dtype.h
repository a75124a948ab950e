#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>

#include "core/error.h"
#include "thaw/tensor.h"

namespace thaw {

using std::int32_t;
using std::int64_t;
using std::size_t;

size_t element_size(DType dtype);

constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
constexpr bool is_float(DType dtype) { return dtype <= DType::BFloat16; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::UInt64; }
constexpr bool is_index(DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; }
constexpr bool is_complex(DType dtype) { return dtype == DType::Complex64 || dtype == DType::Complex128; }
/// Whether elements can be copied as bytes.
constexpr bool is_plain(DType dtype) { return dtype < DType::String; }

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// Sets of element types, for dispatch().
template <class... Ts>
struct Types {};
template <class... As, class... Bs>
constexpr Types<As..., Bs...> operator|(Types<As...> /*first*/, Types<Bs...> /*second*/) {
  return {};
}

constexpr Types<float, double> kFloats;
constexpr Types<int32_t, int64_t> kIndices;
constexpr auto kIntegers =
    kIndices | Types<std::int8_t, std::int16_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>{};
constexpr Types<std::complex<float>, std::complex<double>> kComplexes;
constexpr Types<bool> kBool;
constexpr auto kReals = kFloats | kIntegers;
constexpr auto kNumbers = kReals | kComplexes;

/// Calls `action.operator()<T>()` for the T of the set that `dtype` names, and refuses any other dtype:
///
///     dispatch(kFloats, x.dtype(), [&]<class T>() { ... x.data<T>() ... });
template <class... Ts, class Action>
void dispatch(Types<Ts...> /*set*/, DType dtype, const Action& action) {
  const bool found = ((dtype == dtype_of<Ts>() && (action.template operator()<Ts>(), true)) || ...);
  require(found, ErrorKind::Unsupported, "{} is not supported here", dtype);
}

}  // namespace thaw
