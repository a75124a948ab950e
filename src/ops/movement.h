#pragma once

#include "graph/op.h"

// Ops that reorder, repeat, join or pad elements of any dtype.
namespace thaw::ops {

/// For an op whose first input is the data, and whose others say where it goes.
struct MovesFirstInput {
  static bool moves(size_t input) { return input == 0; }
  bool operator==(const MovesFirstInput&) const = default;
};

/// (x, order): output axis i is input axis order[i].
struct Transpose : MovesFirstInput {
  static constexpr std::string_view kName = "Transpose";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (axis, parts...)
struct Concat {
  static constexpr std::string_view kName = "Concat";

  static bool moves(size_t input) { return input > 0; }
  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, axis) for equal parts, or (x, axis, sizes), where one size may be -1.
struct Split {
  static constexpr std::string_view kName = "Split";
  int64_t count = 1;

  static bool moves(size_t input) { return input == 0; }
  OutputTypes infer(const Operands& in) const;
  static void evaluate(Inputs in, Outputs out);
  bool operator==(const Split&) const = default;
};

/// (x, shape). With a scalar x it fills.
struct Broadcast : MovesFirstInput {
  static constexpr std::string_view kName = "Broadcast";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, repeats for each axis)
struct Tile : MovesFirstInput {
  static constexpr std::string_view kName = "Tile";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, axes)
struct Reverse : MovesFirstInput {
  static constexpr std::string_view kName = "Reverse";

  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  static void evaluate(Inputs in, Outputs out);
};

/// (x, lengths): reverses the first lengths[b] steps of each item b of the batch.
struct ReverseSequence {
  static constexpr std::string_view kName = "ReverseSequence";
  int64_t batch_axis = 0;
  int64_t sequence_axis = 1;

  static bool moves(size_t input) { return input == 0; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ReverseSequence&) const = default;
};

/// (x, amounts[rank, 2]), and for Constant an optional scalar to pad with in place of zero.
struct Pad {
  enum class Mode : std::uint8_t { Constant, Reflect, Symmetric };
  static constexpr std::string_view kName = "Pad";
  Mode mode = Mode::Constant;

  static bool moves(size_t input) { return input != 1; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Pad&) const = default;
};

}  // namespace thaw::ops
