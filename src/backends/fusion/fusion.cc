#include "backends/fusion/fusion.h"

#include <array>

#include "backends/fusion/patterns.h"

namespace thaw::fusion {

void fuse(Graph& graph, const Capabilities& capabilities) {
  const Filters may_round = filters_that_may_round(graph);
  const auto within_limits = [&](auto pattern) {
    return [&, pattern](Node& node, Rewriter& rewriter) { return pattern(node, rewriter, capabilities); };
  };
  const auto product = [&](Node& node, Rewriter& rewriter) {
    return make_fused_product(node, rewriter, capabilities, may_round);
  };
  // What fits into a product's registers goes there first, before it could become part of a formula.
  rewrite(graph, std::array<Pattern, 8>{{
                     {"hoist_input_products", within_limits(hoist_input_products)},
                     {"decompose_normalization", decompose_normalization},
                     {"make_fused_product", product},
                     {"fuse_addition", within_limits(fuse_addition)},
                     {"fuse_clamp", fuse_clamp},
                     {"fuse_layer_norm", fuse_layer_norm},
                     {"make_pointwise", make_pointwise},
                     {"merge_pointwise", within_limits(merge_pointwise)},
                 }});
  rewrite(graph, std::array<Pattern, 1>{{{"fuse_activation", fuse_activation}}});
}

}  // namespace thaw::fusion
