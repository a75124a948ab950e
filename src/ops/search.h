#pragma once

// Ops that look values up among others. They give int64 positions, which a Gather turns into values.

#include "graph/op.h"

namespace thaw::ops {

/// (x) -> for the distinct slices along `axis`, in the order of their first appearance: (where each first appears,
/// which of them each slice is, how often each appears).
struct Unique {
  static constexpr std::string_view kName = "Unique";
  int64_t axis = 0;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Unique&) const = default;
};

/// (x, y) -> the positions of those elements of the vector x that are not in the vector y.
struct NotIn {
  static constexpr std::string_view kName = "NotIn";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (table, values) -> how many entries of the sorted table are less than each value, or with `after_equals` not
/// greater. The table is one vector, or has a row for each row of values.
struct SearchSorted {
  static constexpr std::string_view kName = "SearchSorted";
  bool after_equals = false;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const SearchSorted&) const = default;
};

}  // namespace thaw::ops
