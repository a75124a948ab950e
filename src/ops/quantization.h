#pragma once

// Quantization as TensorFlow computes it. One rounding moves a result by a whole level, so each kernel keeps
// TensorFlow's order and precision of arithmetic. A range is two inputs, `min` and `max`: one number each or, where the
// op has an axis, one for each position along it.

#include <optional>

#include "graph/op.h"

namespace thaw::ops {

/// How a range is laid over the levels of an integer type.
enum class Scheme : std::uint8_t {
  MinCombined,  ///< The lowest level is `min` and the highest is `max`.
  MinFirst,     ///< The same step, shifted so that zero is a level.
  Scaled,       ///< Level 0 is zero.
};

/// (x, min, max) -> (levels, min, max), the range being the one that was used.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";
  DType dtype = DType::UInt8;
  Scheme scheme = Scheme::MinFirst;
  /// Where set, the range first grows to hold zero, and to this share of its magnitude or of 1.
  std::optional<float> least_range;
  bool narrow_range = false;  ///< Scaled leaves the lowest level unused.
  bool half_to_even = false;  ///< Scaled rounds ties so, not away from zero.
  std::optional<int64_t> axis;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Quantize&) const = default;
};

/// (levels, min, max) -> float32
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  Scheme scheme = Scheme::MinFirst;
  bool narrow_range = false;
  std::optional<int64_t> axis;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Dequantize&) const = default;
};

/// (x, min, max) -> x clamped and rounded to evenly spaced levels, of which zero is one.
struct FakeQuantize {
  static constexpr std::string_view kName = "FakeQuantize";
  int64_t bits = 8;
  bool narrow_range = false;
  /// Divides by the step, where the others multiply by its inverse.
  bool divides = false;
  std::optional<int64_t> axis;

  /// The result is floor((clamp(x, low, high) - low) * per_unit - below_zero + 0.5) * step.
  struct Levels {
    float low;
    float high;
    float step;
    float per_unit;
    float below_zero;
  };
  Levels levels(float min, float max) const;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const FakeQuantize&) const = default;
};

/// (x, min, max, bits) -> x rounded to the levels of Scheme::Scaled.
struct FakeQuantizeScaled {
  static constexpr std::string_view kName = "FakeQuantizeScaled";
  bool is_signed = true;
  bool narrow_range = false;
  bool half_to_even = true;  ///< Otherwise ties go up.
  bool range_given = true;   ///< Otherwise the range is that of x, and `min` and `max` are ignored.
  std::optional<int64_t> axis;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const FakeQuantizeScaled&) const = default;
};

/// (x, min, max) -> the level of Scheme::MinFirst, computed in double precision.
struct LevelOf {
  static constexpr std::string_view kName = "LevelOf";
  DType dtype = DType::UInt8;
  /// Otherwise the result is int32, and may lie outside `dtype`.
  bool clamped = true;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const LevelOf&) const = default;
};

/// (levels, min, max) -> float32, the inverse of LevelOf.
struct ValueOf {
  static constexpr std::string_view kName = "ValueOf";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (levels, min, max, new min, new max) -> levels. It takes int32 to uint8, or uint8 to int32, in integer arithmetic.
struct Requantize {
  static constexpr std::string_view kName = "Requantize";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
