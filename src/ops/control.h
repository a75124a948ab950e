#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace thaw::ops {

/// TensorFlow's rule: a scalar is true unless it is zero or empty text, and any other tensor unless it has no elements.
bool is_true(const Tensor& condition);

/// (condition, arguments...): the outputs of region 0 if the condition holds, else of region 1. Both take the
/// arguments.
struct If {
  static constexpr std::string_view kName = "If";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
};

/// (values...): while the condition region gives true for them, the body region gives their next values.
struct While {
  static constexpr std::string_view kName = "While";
  static constexpr bool kTakesHalves = true;
  static constexpr size_t kCondition = 0;
  static constexpr size_t kBody = 1;

  /// Whether the body hands this value on as it came.
  static bool is_invariant(const Graph& body, size_t index) { return body.outputs()[index] == body.inputs()[index]; }

  static OutputTypes infer(const Operands& in);
};

/// Stands for a value that cannot be computed, in a branch that may never be taken. To run it is an error.
struct Refusal {
  static constexpr std::string_view kName = "Refusal";
  static constexpr Purity kPurity = Purity::Volatile;
  Error error;
  Type type;
  /// How many nodes of each unsupported op stand behind it.
  std::map<std::string, int64_t> unsupported;

  OutputTypes infer(const Operands&) const { return {type}; }
  void evaluate(Inputs, Outputs) const { throw Error(error); }
};

/// (condition): fails the run unless every element is true.
struct Assert {
  static constexpr std::string_view kName = "Assert";
  static constexpr Purity kPurity = Purity::Effect;
  std::string message;

  static OutputTypes infer(const Operands&) { return {}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Assert&) const = default;
};

}  // namespace thaw::ops
