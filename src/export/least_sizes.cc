#include "export/least_sizes.h"

#include <algorithm>
#include <ranges>

#include "export/dispatch.h"

namespace thaw::exporting {
namespace {

bool is_pool(const Node& node) { return node.is<Rearranged>() && own_op(node).is<ops::Pool>(); }

/// Whether the window has no room when the symbol is this size.
bool is_too_small(const Node& window, const Dim& symbol, int64_t size) {
  SymbolValues values;
  values.bind(symbol, size);
  const Ints& order = window.as<Rearranged>()->data_order;
  return std::ranges::any_of(iota(std::ssize(order)), [&](int64_t axis) {
    const bool is_spatial = order[axis] != 0 && order[axis] != std::ssize(order) - 1;
    return is_spatial && window.output()->type.dim(axis).evaluate(values).value_or(1) < 1;
  });
}

/// It is 0 where no size gives the window room. Lowering has padded the pictures that may shrink as the symbol grows.
int64_t least_for_window(const Node& window, const Dim& symbol) {
  constexpr int64_t kLargestTried = int64_t{1} << 30;
  const auto has_no_room = [&](int64_t size) { return is_too_small(window, symbol, size); };
  int64_t enough = 1;
  for (; has_no_room(enough); enough *= 2) {
    if (enough == kLargestTried) return 0;
  }
  // Only a pool fails on a picture without pixels.
  if (enough == 1) return is_pool(window) && has_no_room(0) ? 1 : 0;
  const auto sizes = std::views::iota(enough / 2, enough + 1);
  return *std::ranges::partition_point(sizes, has_no_room);
}

int64_t least_size(const Dim& symbol, const Graph& graph) {
  int64_t least = 0;
  for (const Node& node : graph.nodes()) {
    if (node.is<Rearranged>()) least = std::max(least, least_for_window(node, symbol));
  }
  return least;
}

}  // namespace

Ints least_sizes(const Type& input, const Graph& graph) {
  Ints sizes;
  for (const Dim& size : *input.dims) sizes.push_back(size.is_number() ? 0 : least_size(size, graph));
  return sizes;
}

std::optional<Ints> least_sizes_for_pools(const Type& input, const Graph& graph) {
  const auto needs_more = [&](const Node& node) {
    return is_pool(node) && std::ranges::any_of(*input.dims, [&](const Dim& size) {
             return !size.is_number() && is_too_small(node, size, 1);
           });
  };
  return std::ranges::any_of(graph.nodes(), needs_more) ? std::optional(least_sizes(input, graph)) : std::nullopt;
}

}  // namespace thaw::exporting
