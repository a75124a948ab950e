#pragma once

#include "backends/cpu/plan/exactness.h"
#include "graph/rewriter.h"

// The rewrites into fused ops. Each is drawn where it is defined, and fusion.cc gives their order.
namespace thaw::cpu {

bool hoist_input_products(Node& loop, Rewriter& rewriter);

bool make_layer(Node& node, Rewriter& rewriter, const Filters& may_round);
bool fuse_addition(Node& add, Rewriter& rewriter);
bool fuse_clamp(Node& clamp, Rewriter& rewriter);
bool fuse_activation(Node& pointwise, Rewriter& rewriter);
bool fuse_layer_norm(Node& affine, Rewriter& rewriter);
bool join_layers(Node& concat, Rewriter& rewriter);
bool fuse_separable(Node& last, Rewriter& rewriter, int threads);

bool run_picture_by_picture(Node& last, Rewriter& rewriter);

bool spell_out_normalization(Node& node, Rewriter& rewriter);

bool make_pointwise(Node& node, Rewriter& rewriter);
bool merge_pointwise(Node& node, Rewriter& rewriter);

}  // namespace thaw::cpu
