#include "graph/quick_rewrite.h"

#include <algorithm>

#include "core/spending.h"

namespace thaw {
namespace {

struct Fired {
  bool in_graph = false;
  bool in_regions = false;
};

Fired sweep_quickly(Graph& graph, std::span<const Pattern> patterns) {
  Fired fired;
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    if (position->is_erased() || position->is<Constant>()) continue;
    Rewriter rewriter(graph, position);
    if (std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.apply(*position, rewriter); }))
      fired.in_graph = true;
    for (const auto& region : position->regions()) fired.in_regions |= quick_rewrite(*region, patterns);
  }
  if (fired.in_graph) graph.collect_garbage();
  return fired;
}

}  // namespace

bool quick_rewrite(Graph& graph, std::span<const Pattern> patterns) {
  for (bool changed = false;; changed = true) {
    const Fired fired = sweep_quickly(graph, patterns);
    if (!fired.in_graph) return changed || fired.in_regions;
    throw_if_stopped();
  }
}

}  // namespace thaw
