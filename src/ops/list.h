#pragma once

#include "graph/op.h"

// A list is a value: an op that changes one gives a new one. An element that was never written reads as zeros.
// A `hint` is an element shape as an integer tensor: a vector with -1 for an unknown size, or the scalar -1.
namespace thaw::ops {

inline Tensor as_hint(const PartialShape& shape) { return shape ? vector_tensor(*shape) : scalar_tensor(-1); }

struct ListOp {
  static constexpr bool kTakesHalves = true;
  bool operator==(const ListOp&) const = default;
};

/// (length, hint)
struct ListReserve {
  static constexpr std::string_view kName = "ListReserve";
  DType dtype;
  bool grows = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ListReserve&) const = default;
};

/// (x): its rows.
struct ListFromTensor {
  static constexpr std::string_view kName = "ListFromTensor";
  static constexpr bool kTakesHalves = true;
  bool grows = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ListFromTensor&) const = default;
};

/// (list) -> int32
struct ListLength : ListOp {
  static constexpr std::string_view kName = "ListLength";

  static OutputTypes infer(const Operands& in);
  static std::optional<Dims> track(const Operands& in) { return Dims{in[0].list->length}; }
  static void evaluate(Inputs in, Outputs out);
};

/// (list, length)
struct ListResize : ListOp {
  static constexpr std::string_view kName = "ListResize";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (list, indices, hint): one element for a scalar index, or for a vector of them those elements, stacked.
struct ListGet : ListOp {
  static constexpr std::string_view kName = "ListGet";
  /// Otherwise the hint is only for an element that was never written.
  bool checks_hint = true;

  OutputTypes infer(const Operands& in) const;
  static void evaluate(Inputs in, Outputs out);
  bool operator==(const ListGet&) const = default;
};

/// (list, index, element)
struct ListSet : ListOp {
  static constexpr std::string_view kName = "ListSet";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (list, indices, x): row i of x is written at indices[i].
struct ListScatter : ListOp {
  static constexpr std::string_view kName = "ListScatter";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (list, hint, first sizes?) -> (the elements joined along their first axis, the int64 size of each along it).
/// Unless `first sizes` is empty, it has that size for each element that was never written.
struct ListConcat : ListOp {
  static constexpr std::string_view kName = "ListConcat";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (x, sizes): pieces of x along its first axis.
struct ListSplit {
  static constexpr std::string_view kName = "ListSplit";
  static constexpr bool kTakesHalves = true;
  bool grows = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ListSplit&) const = default;
};

/// (list): zeros in place of each element that was written.
struct ListZeros : ListOp {
  static constexpr std::string_view kName = "ListZeros";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (list, list) of one length: the sums of their elements. One that neither has written stays so.
struct ListAdd : ListOp {
  static constexpr std::string_view kName = "ListAdd";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// Whether the op's first input is a list. Apart from If, While and ListAdd, no other op takes one.
bool takes_list(const Op& op);

}  // namespace thaw::ops
