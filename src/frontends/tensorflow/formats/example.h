#pragma once

#include <string>
#include <vector>

#include "graph/op.h"

namespace thaw::tf {

/// (serialized tf.Examples) -> for each feature, (all its values, how many each example has, or -1 if it lacks the
/// feature)
struct ReadFeatures {
  static constexpr std::string_view kName = "ReadFeatures";
  std::vector<std::string> keys;
  std::vector<DType> dtypes;
  /// For each feature, whether an entry of no kind is passed over. Otherwise it is one with no values.
  std::vector<bool> skips_kindless;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ReadFeatures&) const = default;
};

/// (serialized tf.SequenceExamples) -> for each feature list, (all its values, how many each step has, how many steps
/// each example has, or -1 if it lacks the list)
struct ReadFeatureLists {
  static constexpr std::string_view kName = "ReadFeatureLists";
  std::vector<std::string> keys;
  std::vector<DType> dtypes;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ReadFeatureLists&) const = default;
};

}  // namespace thaw::tf
