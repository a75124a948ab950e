#include "backends/cpu/plan/fusion.h"

#include <array>

#include "backends/cpu/plan/patterns.h"

namespace thaw::cpu {

void fuse_layers(Graph& graph) {
  const Filters may_round = filters_that_may_round(graph);
  const auto layer = [&](Node& node, Rewriter& rewriter) { return make_layer(node, rewriter, may_round); };
  // What fits into a layer's registers goes there first, before it could become part of a formula.
  rewrite(graph, std::array<Pattern, 8>{{
                     {"hoist_input_products", hoist_input_products},
                     {"spell_out_normalization", spell_out_normalization},
                     {"make_layer", layer},
                     {"fuse_addition", fuse_addition},
                     {"fuse_clamp", fuse_clamp},
                     {"fuse_layer_norm", fuse_layer_norm},
                     {"make_pointwise", make_pointwise},
                     {"merge_pointwise", merge_pointwise},
                 }});
  rewrite(graph, std::array<Pattern, 1>{{{"fuse_activation", fuse_activation}}});
}

void fuse(Graph& graph, int threads) {
  fuse_layers(graph);
  rewrite(graph, std::array<Pattern, 1>{{{"run_picture_by_picture", run_picture_by_picture}}});
  const auto separable = [&](Node& node, Rewriter& rewriter) { return fuse_separable(node, rewriter, threads); };
  rewrite(graph, std::array<Pattern, 2>{{{"fuse_separable", separable}, {"join_layers", join_layers}}});
}

}  // namespace thaw::cpu
