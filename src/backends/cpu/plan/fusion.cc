#include "backends/cpu/plan/fusion.h"

#include <array>

#include "backends/cpu/kernels/formula.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/plan/patterns.h"
#include "backends/fusion/fusion.h"
#include "backends/fusion/windows.h"
#include "graph/quick_rewrite.h"
#include "ops/conv.h"

namespace thaw::cpu {

bool has_operator(const Op& op) {
  // It keeps offsets far from overflowing. Whether the padding is in proportion depends on the shapes.
  constexpr int64_t kLargestStep = 1 << 16;
  if (const auto* conv = op.as<ops::Conv>()) return fusion::is_within(conv->window, kLargestStep);
  const auto* transposed = op.as<ops::ConvTranspose>();
  return transposed != nullptr && fusion::is_within(transposed->window, kLargestStep) && transposed->groups == 1;
}

void fuse_shared_ops(Graph& graph) {
  // Before parts of these could become formulas.
  rewrite(graph, std::array<Pattern, 4>{{{"reduce_gathered_rows", reduce_gathered_rows},
                                         {"gather_runs", gather_runs},
                                         {"find_one_hot", find_one_hot},
                                         {"move_levels", move_levels}}});
  fusion::fuse(graph, {.takes_convolution = has_operator,
                       .depthwise_residual = false,
                       .most_formula_steps = kMostFormulaSteps,
                       .most_formula_inputs = kMostFormulaInputs,
                       .extended_functions = true,
                       .most_hoisted_rows = 4 * kTileRows,
                       .attention = true,
                       .rms_norm = true});
  quick_rewrite(graph, std::array<Pattern, 3>{{{"make_integer_layer", make_integer_layer},
                                               {"fuse_quantization", fuse_quantization},
                                               {"absorb_levels", absorb_levels}}});
}

bool fuse_blocks(Graph& graph, int threads) {
  bool changed = quick_rewrite(graph, std::array<Pattern, 2>{{{"run_picture_by_picture", run_picture_by_picture},
                                                              {"pool_before_product", pool_before_product}}});
  const auto separable = [&](Node& node, Rewriter& rewriter) { return fuse_separable(node, rewriter, threads); };
  // Each of these would take layers that the one before it makes better use of.
  changed |= quick_rewrite(graph, std::array<Pattern, 1>{{{"fuse_separable", separable}}});
  changed |= quick_rewrite(
      graph, std::array<Pattern, 2>{{{"fuse_prologue", fuse_prologue}, {"flatten_concat", flatten_concat}}});
  changed |= quick_rewrite(graph, std::array<Pattern, 4>{{{"join_products", join_products},
                                                          {"gather_strings", gather_strings},
                                                          {"resample_bytes", resample_bytes},
                                                          {"absorb_casts", absorb_casts}}});
  return changed;
}

}  // namespace thaw::cpu
