#pragma once

#include <optional>

#include "graph/rewriter.h"
#include "ops/expr.h"

// Questions that patterns ask about a value. Each takes null for a value and then says no, so that they chain.
namespace thaw::passes {

using ops::Binary;
using ops::concat;
using ops::emit;
using ops::Expr;
using ops::Exprs;
using ops::gather;
using ops::reshape;
using ops::transpose;
using ops::Unary;

/// The first input of the producer, if that is a T.
template <class T>
Value* input_of(const Value* value) {
  return value && value->made_by<T>() ? value->producer().input(0) : nullptr;
}

/// x, if the value is kind(x).
Value* input_of(const Value* value, Unary::Kind kind);
/// x, if the value is x clamped so.
Value* input_of(const Value* value, const ops::Clamp& clamp);

struct Pair {
  Value* first = nullptr;
  Value* second = nullptr;
};
/// Both are null unless the value is kind(first, second).
Pair inputs_of(const Value* value, Binary::Kind kind);

/// Whether the value is kind(a, b) or kind(b, a) for a pair that `accept(a, b)` takes.
template <class Accept>
bool in_either_order(const Value* value, Binary::Kind kind, const Accept& accept) {
  const auto [a, b] = inputs_of(value, kind);
  return a && (accept(a, b) || accept(b, a));
}

/// The other input, if the value is kind(known, other) in either order.
Value* partner_of(const Value* value, Binary::Kind kind, const Value* known);

/// The value of a real constant of rank 0.
std::optional<double> scalar_of(const Value* value);
/// Whether the value is a real constant whose every element is `number`.
bool is_all(const Value* value, double number);
/// x, if the value is x + number.
Value* without_added(const Value* value, double number);

std::optional<Ints> constant_ints(const Value* value);

struct Reduction {
  Value* input = nullptr;
  Ints axes;
};
/// The input is null unless the value is a reduction of this kind over constant axes, which it keeps.
Reduction reduction_of(const Value* value, ops::Reduce::Kind kind);

/// Whether broadcasting `other` against x is known to leave x's shape as it is.
bool keeps_shape(const Value* x, const Value* other);

/// Whether each element of the output depends only on the same element of the broadcast inputs.
bool is_elementwise(const Node& node);

/// The node's output, or null if it has none or several.
inline Value* only_output(const Node& node) { return node.output_count() == 1 ? node.output() : nullptr; }

inline bool replace(Node& node, Expr value) { return Rewriter::replace(node, value.value()); }

}  // namespace thaw::passes
