#pragma once

// A hash table is three tensors: (slots, keys, values). Keys are integers or strings, and a key and a value are each a
// row. Rows beyond the table's size are room to grow, so that the shapes seldom change.

#include "graph/op.h"

namespace thaw::ops {

class LookupTable {
 public:
  static LookupTable empty(DType key_dtype, const Shape& key_shape, DType value_dtype, const Shape& value_shape);
  /// Of scalars, with no room to grow. Refuses a key that has two values.
  static LookupTable of(const Tensor& keys, const Tensor& values);

  /// The number of entries, and then for each slot 0, or an entry's row counted from 1.
  const Tensor& slots() const { return parts_[0]; }
  const Tensor& keys() const { return parts_[1]; }
  const Tensor& values() const { return parts_[2]; }
  const std::vector<Tensor>& parts() const { return parts_; }

  /// For two that `of` made.
  bool has_same_entries(const LookupTable& other) const;

 private:
  explicit LookupTable(std::vector<Tensor> parts) : parts_(std::move(parts)) {}

  std::vector<Tensor> parts_;
};

/// (slots, keys, values, wanted keys, default) -> their values. The default is one value, or one for each key. It takes
/// no longer in a large table.
struct TableFind {
  static constexpr std::string_view kName = "TableFind";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (slots, keys, values, new keys, new values) -> a copy of the table with them. The last of equal keys wins.
struct TableInsert {
  static constexpr std::string_view kName = "TableInsert";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (slots, keys, values, unwanted keys) -> a copy of the table without them.
struct TableRemove {
  static constexpr std::string_view kName = "TableRemove";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
