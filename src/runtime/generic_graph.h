#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "runtime/premises.h"

// A generic graph has symbols for the sizes of its inputs that vary. It is simplified and fused once, and then bound to
// each set of shapes (binding.h).
namespace thaw::runtime {

/// A small integer tensor whose elements follow from the sizes of the graph's inputs.
struct Sizes {
  static constexpr std::string_view kName = "Sizes";
  DType dtype;
  Shape shape;
  Dims elements;

  OutputTypes infer(const Operands& /*in*/) const { return {Type::of(dtype, shape)}; }
  std::optional<Dims> track(const Operands& /*in*/) const { return elements; }
  bool operator==(const Sizes&) const = default;

  /// Absent where a symbol is left open, or an element overflows.
  std::optional<Tensor> under(const SymbolValues& symbols) const;
};

/// The types that cover `known`, which may have symbols, and `next`, which has none. Sizes that agree stay, and sizes
/// that have been equal so far share a symbol. Absent where ranks or constants differ.
std::optional<std::vector<Type>> generalized(std::vector<Type> known, const std::vector<Type>& next);

/// What the symbols of `generic` stand for in `actual`. Absent where it does not cover them.
std::optional<SymbolValues> match(const std::vector<Type>& generic, const std::vector<Type>& actual);

/// Replaces arithmetic on shapes by its results, as expressions in the symbols that `example` has values for. A tensor
/// then has no readers that only want its shape. The graph cannot run before it is bound, and is only right where
/// the premises hold that this adds.
void collapse_shape_arithmetic(Graph& generic, const SymbolValues& example, Premises& premises);

}  // namespace thaw::runtime
