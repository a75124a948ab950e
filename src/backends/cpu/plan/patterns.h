#pragma once

#include "graph/rewriter.h"

// The rewrites that only the CPU has. Each is drawn where it is defined, and fusion.cc gives their order.
namespace thaw::cpu {

bool run_picture_by_picture(Node& last, Rewriter& rewriter);
bool pool_before_product(Node& node, Rewriter& rewriter);
bool fuse_separable(Node& last, Rewriter& rewriter, int threads);
bool fuse_prologue(Node& node, Rewriter& rewriter);
bool flatten_concat(Node& concat, Rewriter& rewriter);
bool join_products(Node& concat, Rewriter& rewriter);

bool move_levels(Node& node, Rewriter& rewriter);
bool make_integer_layer(Node& node, Rewriter& rewriter);
bool fuse_quantization(Node& node, Rewriter& rewriter);
bool absorb_levels(Node& node, Rewriter& rewriter);

bool reduce_gathered_rows(Node& node, Rewriter& rewriter);
bool find_one_hot(Node& node, Rewriter& rewriter);
bool gather_runs(Node& node, Rewriter& rewriter);
bool gather_strings(Node& node, Rewriter& rewriter);
bool resample_bytes(Node& node, Rewriter& rewriter);
bool absorb_casts(Node& node, Rewriter& rewriter);

}  // namespace thaw::cpu
