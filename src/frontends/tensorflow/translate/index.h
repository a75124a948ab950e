#pragma once

#include "frontends/tensorflow/translate/table.h"
#include "ops/gather.h"

namespace thaw::tf {

/// ScatterNd, with the node's `bad_indices_policy`.
Expr scatter_nd(const Context& c, ops::ScatterNd::Combine combine, Expr x, Expr indices, Expr updates);

}  // namespace thaw::tf
