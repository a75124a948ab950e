#include "runtime/generic_graph.h"

#include <algorithm>
#include <array>

#include "graph/rewriter.h"

namespace thaw::runtime {
namespace {

/// Whether the two differ in their sizes at most.
bool is_alike(const Type& a, const Type& b) {
  return a.rank() == b.rank() && a.is_constant() == b.is_constant() &&
         (!a.is_constant() || identical(a.value, b.value));
}

}  // namespace

std::optional<Tensor> Sizes::under(const SymbolValues& symbols) const {
  Ints numbers;
  for (const Dim& element : elements) {
    const std::optional<int64_t> number = element.evaluate(symbols);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return converted(Tensor(shape, numbers), dtype);
}

std::optional<std::vector<Type>> generalized(std::vector<Type> known, const std::vector<Type>& next) {
  if (!std::ranges::equal(known, next, is_alike)) return std::nullopt;
  struct Change {
    Dim from;
    Dim to;
    Dim symbol;
  };
  std::vector<Change> changes;
  for (size_t i = 0; i < known.size(); ++i) {
    for (int64_t axis = 0; axis < known[i].rank(); ++axis) {
      Dim& size = (*known[i].dims)[axis];
      const Dim to = next[i].dim(axis);
      if (size == to) continue;
      const auto same = std::ranges::find_if(changes, [&](const Change& c) { return c.from == size && c.to == to; });
      size = (same != changes.end() ? *same : changes.emplace_back(Change{size, to, Dim::unknown()})).symbol;
    }
  }
  return known;
}

std::optional<SymbolValues> match(const std::vector<Type>& generic, const std::vector<Type>& actual) {
  if (!std::ranges::equal(generic, actual, is_alike)) return std::nullopt;
  SymbolValues symbols;
  for (size_t i = 0; i < generic.size(); ++i) {
    for (int64_t axis = 0; axis < generic[i].rank(); ++axis) {
      if (!symbols.bind(generic[i].dim(axis), actual[i].dim(axis).number())) return std::nullopt;
    }
  }
  return symbols;
}

void collapse_shape_arithmetic(Graph& generic, const SymbolValues& example, Premises& premises) {
  const auto collapse = [&](Node& node, Rewriter& rewriter) {
    premises.note(node);
    if (node.output_count() != 1 || node.is<Sizes>() || node.has_effect()) return false;
    const Type& type = node.output()->type;
    if (!type.elements || !type.shape()) return false;
    const Sizes sizes{type.dtype, *type.shape(), *type.elements};
    return sizes.under(example) && Rewriter::replace(node, rewriter.emit(sizes, {}));
  };
  rewrite(generic, std::array<Pattern, 1>{{{"collapse_shape_arithmetic", collapse}}});
}

}  // namespace thaw::runtime
