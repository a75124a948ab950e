// Windows on pictures whose size depends on data. One that is too small is padded, and the result is then cut to
// nothing.

#include <unordered_map>

#include "export/lower/rules.h"
#include "ops/gather.h"
#include "ops/int8.h"

namespace thaw::exporting {
namespace {

constexpr int64_t kLarge = 1 << 12;

/// Whether the symbol alone decides the size, and a larger one gives no less. Neighbours show a remainder.
bool never_falls(const Dim& size, const Dim& symbol) {
  int64_t before = 0;
  for (int64_t power = 1; power <= kLarge * kLarge; power *= 2) {
    for (int64_t value = power; value < power + std::min<int64_t>(power, 3); ++value) {
      SymbolValues values;
      values.bind(symbol, value);
      const std::optional<int64_t> now = size.evaluate(values);
      if (power == kLarge && !now) return false;
      if (now && std::max<int64_t>(*now, 0) < before) return false;
      before = std::max(before, now.value_or(0));
    }
  }
  return true;
}

/// Tells what a size comes from, by whether it can be worked out once those are given.
class SizeSources {
 public:
  explicit SizeSources(Graph& graph) {
    for (const Value* input : graph.inputs()) {
      for (const Dim& size : *input->type.dims) {
        if (!size.is_number()) input_sizes_.push_back(size);
        inputs_and_selections_.bind(size, kLarge);
      }
    }
    for_each_node(graph, [&](const Node& node, Rewriter&) {
      if (node.is<ops::NonZero>()) inputs_and_selections_.bind(node.output()->type.dim(0), kLarge);
    });
  }

  /// Outside of regions, least_sizes.h keeps such a size large enough.
  bool grows_with_one_input_size(const Dim& size) const {
    return std::ranges::any_of(input_sizes_, [&](const Dim& symbol) { return never_falls(size, symbol); });
  }
  /// Such a size may well be 0. Others, as after a resize, seldom are, and a guard on each layer would be slow.
  bool is_from_selection(const Dim& size) const {
    return size.evaluate(inputs_and_selections_) && !grows_with_one_input_size(size);
  }

 private:
  Dims input_sizes_;
  SymbolValues inputs_and_selections_;
};

/// By axis, the size that a window's picture must be given.
using LeastSizes = std::map<int64_t, int64_t>;

LeastSizes sizes_to_ensure(const Node& node, bool is_in_region, const SizeSources& sources, const Target& target) {
  const std::optional<Geometry> geometry = node.is<ops::Pool, ops::Conv>() ? geometry_of(node) : std::nullopt;
  // An integer convolution must stay beside its levels.
  if (!geometry || (node.is<ops::Conv>() && node.input(0)->made_by<ops::DequantizeLinear>())) return {};
  const ops::Window& window = geometry->window;
  LeastSizes sizes;
  for (const int64_t axis : iota(window.rank())) {
    const Dim size = node.input(0)->type.dim(axis + 1);
    const int64_t least = window.same ? 1 : geometry->reach(axis) - window.before[axis] - window.after[axis];
    if (size.is_number() ? size.number() >= least : !is_in_region && sources.grows_with_one_input_size(size)) continue;
    if (least > 1 || sources.is_from_selection(size) || target.fails_when_empty(node))
      sizes[axis + 1] = std::max<int64_t>(least, 1);
  }
  return sizes;
}

Expr on_padded_picture(const Op& op, Exprs in, const LeastSizes& sizes) {
  const Expr x = in[0];
  for (const auto& [axis, least] : sizes) in[0] = padded_after(in[0], axis, larger(least - dim_of(x, axis), 0));
  Expr result = emit(op, in);
  for (const auto& [axis, least] : sizes) {
    const Expr has_room = smaller(larger(dim_of(x, axis) - (least - 1), 0), 1);
    result = first_along(result, axis, dim_of(result, axis) * has_room);
  }
  return result;
}

}  // namespace

void guard_small_pictures(Graph& graph, const Target& target) {
  // A guard hides where the sizes after it come from, so all are chosen first.
  const SizeSources sources(graph);
  std::unordered_map<const Node*, LeastSizes> chosen;
  for_each_node(graph, [&](const Node& node, Rewriter& rewriter) {
    if (LeastSizes sizes = sizes_to_ensure(node, &rewriter.graph() != &graph, sources, target); !sizes.empty())
      chosen[&node] = std::move(sizes);
  });
  for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
    if (chosen.contains(&node))
      Rewriter::replace(node, on_padded_picture(node.op(), inputs_of(node, rewriter), chosen[&node]).value());
  });
}

}  // namespace thaw::exporting
