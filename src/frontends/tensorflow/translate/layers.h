#pragma once

#include <functional>

#include "frontends/builders.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/resize.h"
#include "ops/window.h"

// What the translators of network layers share.
namespace thaw::tf {

using frontends::along_channels;
using frontends::as_3d_kernels_see;
using frontends::batch_norm;

bool is_channels_first(const Attrs& attrs);

/// Applies a channels-last op to x, between two transposes if the node is channels-first.
Expr in_channels_last(const Attrs& attrs, int64_t spatial_rank, Expr x, const std::function<Expr(Expr)>& apply);

/// A list attribute with an entry for every axis, in channels-last order. All ones where it is absent.
Ints axis_list(const Attrs& attrs, std::string_view name, int64_t spatial_rank);

/// The spatial entries of such a list, whose others must be 1.
Ints spatial_list(const Attrs& attrs, std::string_view name, int64_t spatial_rank);

/// What a resize's `half_pixel_centers` and its attribute for aligned corners say.
ops::Sampling sampling_of(const Attrs& attrs, std::string_view corners_attribute = "align_corners");

/// The spatial entries of `strides`, `dilations`, `padding` and `explicit_paddings`.
ops::Window window_of(const Attrs& attrs, int64_t spatial_rank);

/// An activation by its TensorFlow name. `slope` is for LeakyRelu.
Expr activate(Expr x, std::string_view name, float slope);

/// What a _Fused op's attribute `fused_ops` lists. Their arguments are its inputs from the third on.
Expr apply_fused_ops(Context& context, Expr x, bool channels_first);

}  // namespace thaw::tf
