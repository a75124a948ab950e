#include "export/openvino/least_sizes.h"

#include <algorithm>

#include "export/dispatch.h"
#include "ops/rules.h"

namespace thaw::exporting::openvino {
namespace {

/// Whether the window has no room when the symbol is this size.
bool is_too_small(const Node& window, const Dim& symbol, int64_t size) {
  SymbolValues values;
  values.bind(symbol, size);
  return std::ranges::any_of(ops::part(*window.output()->type.dims, 2),
                             [&](const Dim& result) { return result.evaluate(values).value_or(1) < 1; });
}

int64_t least_size(const Dim& symbol, const Graph& graph) {
  constexpr int64_t kLargestTried = 1 << 16;
  int64_t least = 0;
  for (const Node& node : graph.nodes()) {
    if (!node.is<Rearranged>()) continue;
    // Only a pool fails on a picture without pixels.
    if (!node.as<Rearranged>()->op.is<ops::Pool>() && !is_too_small(node, symbol, 1)) continue;
    while (least < kLargestTried && is_too_small(node, symbol, least)) ++least;
  }
  return least < kLargestTried ? least : 0;
}

}  // namespace

std::string declared_shape(const Type& input, const Graph& graph) {
  std::vector<std::string> sizes;
  for (const Dim& size : *input.dims) {
    const int64_t least = size.is_number() ? 0 : least_size(size, graph);
    sizes.push_back(least > 0 ? text("{}..", least) : text("{}", size.is_number() ? size.number() : -1));
  }
  return join(sizes, ",");
}

}  // namespace thaw::exporting::openvino
