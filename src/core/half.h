#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace thaw {

inline float float16_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t rest = (bits & 0x7FFFU) << 13U;
  if (rest >= 0x0F800000U) return std::bit_cast<float>(sign | rest | 0x7F800000U);  // Infinity or NaN.
  if (rest >= 0x00800000U) return std::bit_cast<float>(sign | (rest + 0x38000000U));
  const float subnormal = static_cast<float>(bits & 0x3FFU) * 0x1p-24F;
  return sign != 0 ? -subnormal : subnormal;
}

/// Rounds to the nearest, ties to even.
inline std::uint16_t float_to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const std::uint32_t rest = bits & 0x7FFFFFFFU;
  if (rest >= 0x47800000U) return sign | (rest > 0x7F800000U ? 0x7E00U : 0x7C00U);
  // Adding a half leaves a subnormal's rounded mantissa in the low bits.
  if (rest < 0x38800000U) return sign | (std::bit_cast<std::uint32_t>(std::fabs(value) + 0.5F) - 0x3F000000U);
  return sign | ((rest - 0x38000000U + 0xFFFU + ((rest >> 13U) & 1U)) >> 13U);
}

inline float bfloat16_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

/// Rounds to the nearest, ties to even.
inline std::uint16_t float_to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16U) | 0x40U;
  return (bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;
}

}  // namespace thaw
