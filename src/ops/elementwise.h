#pragma once

#include <limits>

#include "graph/op.h"

namespace thaw::ops {

struct Unary {
  // clang-format off
  enum class Kind : std::uint8_t {
    Abs, Neg, Sign, Square, Reciprocal, Sqrt, Rsqrt, Exp, Expm1, Log, Log1p,
    Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Lgamma,
    Floor, Ceil, Round,  // Round sends halves to the even neighbour.
    Sigmoid, Elu, Selu, Softplus, Softsign,
    Swish,      // x * sigmoid(x)
    HardSwish,  // x * relu6(x + 3) / 6
    Gelu,       // x * (1 + erf(x / sqrt(2))) / 2
    GeluTanh,   // x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2
    IsNan, IsInf, IsFinite,
    Not,  // Logical on bool, bitwise on integers.
    Conj, Real, Imag, Angle,
  };
  // clang-format on
  static constexpr std::string_view kName = "Unary";
  Kind kind;

  std::string_view name() const;
  OutputTypes infer(const Operands& in) const;
  std::optional<Dims> track(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Unary&) const = default;
};

/// Broadcasts its two inputs. Integers wrap around, and their division by zero is refused.
struct Binary {
  // clang-format off
  enum class Kind : std::uint8_t {
    Add, Sub, Mul,
    Div, Mod,  // Integers round towards zero.
    FloorDiv, FloorMod, Pow, Atan2, SquaredDifference,
    Maximum, Minimum,  // NaN from either side wins.
    And, Or, Xor,      // Logical on bool, bitwise on integers.
    LeftShift, RightShift,
    Complex,  // From its real and imaginary parts.
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  };
  // clang-format on
  static constexpr std::string_view kName = "Binary";
  Kind kind;

  bool is_comparison() const { return kind >= Kind::Equal; }
  std::string_view name() const;
  OutputTypes infer(const Operands& in) const;
  std::optional<Dims> track(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Binary&) const = default;
};

/// Limits floats to [low, high], and passes NaN on. ReLU is Clamp{0}, and ReLU6 is Clamp{0, 6}.
struct Clamp {
  static constexpr std::string_view kName = "Clamp";
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  std::string describe() const { return text("{:g},{:g}", low, high); }
  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Clamp&) const = default;
};

/// (x, slope): x where it is positive, else x * slope, broadcast. A scalar slope makes it a leaky ReLU.
struct PRelu {
  static constexpr std::string_view kName = "PRelu";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, scale, shift): x * scale + shift, broadcast. A batch norm at inference is this.
struct Affine {
  static constexpr std::string_view kName = "Affine";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (condition, where true, where false), broadcast.
struct Select {
  static constexpr std::string_view kName = "Select";

  static bool moves(size_t input) { return input > 0; }
  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

struct Cast {
  static constexpr std::string_view kName = "Cast";
  static constexpr bool kTakesHalves = true;
  DType to;

  std::string describe() const { return text("{}", to); }
  OutputTypes infer(const Operands& in) const;
  static std::optional<Dims> track(const Operands& in) { return in[0].elements; }
  static void evaluate(Inputs in, Outputs out) { convert(in[0], out[0]); }
  bool operator==(const Cast&) const = default;
};

/// The same bytes as another dtype. The last axis appears or vanishes where the element sizes differ.
struct Bitcast {
  static constexpr std::string_view kName = "Bitcast";
  static constexpr bool kTakesHalves = true;
  DType to;

  OutputTypes infer(const Operands& in) const;
  static void evaluate(Inputs in, Outputs out);
  bool operator==(const Bitcast&) const = default;
};

}  // namespace thaw::ops
