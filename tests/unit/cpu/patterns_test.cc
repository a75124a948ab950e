// The CPU's own patterns, each alone. Two fire only on tensors that outgrow the cache, as in backend_test.cc.
#include "backends/cpu/plan/patterns.h"

#include "backends/cpu/backend.h"
#include "backends/cpu/plan/fusion.h"
#include "backends/fusion/patterns.h"
#include "support/files.h"
#include "support/pattern_cases.h"

namespace thaw::cpu {
namespace {

bool make_fused_product(Node& node, Rewriter& rewriter) {
  return fusion::make_fused_product(node, rewriter, {.takes_convolution = has_operator}, {});
}

bool fuse_addition(Node& node, Rewriter& rewriter) { return fusion::fuse_addition(node, rewriter, {}); }

bool make_trained_product(Node& node, Rewriter& rewriter) {
  const Tensor* weights = node.inputs().size() > 1 ? node.input(1)->constant() : nullptr;
  return weights != nullptr &&
         fusion::make_fused_product(node, rewriter, {.takes_convolution = has_operator}, {weights->bytes().data()});
}

bool fuse_separable_for_one_thread(Node& node, Rewriter& rewriter) { return fuse_separable(node, rewriter, 1); }

class Alone : public testing::TestWithParam<PatternCase> {};

TEST_P(Alone, Case) {
  const std::vector<Pattern> patterns{{"make_fused_product", make_fused_product},
                                      {"make_pointwise", fusion::make_pointwise},
                                      {"absorb_casts", absorb_casts},
                                      {"find_one_hot", find_one_hot},
                                      {"gather_runs", gather_runs},
                                      {"fuse_addition", fuse_addition},
                                      {"move_levels", move_levels},
                                      {"absorb_levels", absorb_levels},
                                      {"make_integer_layer", make_integer_layer},
                                      {"fuse_quantization", fuse_quantization},
                                      {"resample_bytes", resample_bytes},
                                      {"fuse_separable", fuse_separable_for_one_thread},
                                      {"fuse_prologue", fuse_prologue},
                                      {"flatten_concat", flatten_concat},
                                      {"pool_before_product", pool_before_product},
                                      {"make_trained_product", make_trained_product},
                                      {"join_products", join_products},
                                      {"run_picture_by_picture", run_picture_by_picture}};
  check_pattern_case(GetParam(), patterns, make_backend({}, std::make_shared<PackedWeights>()));
}

INSTANTIATE_TEST_SUITE_P(Patterns, Alone, testing::ValuesIn(read_pattern_cases(test_data(""))), name_of_case);

}  // namespace
}  // namespace thaw::cpu
