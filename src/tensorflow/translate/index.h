#pragma once

#include "ops/gather.h"
#include "tensorflow/translate/table.h"

namespace thaw::tf {

/// ScatterNd, with the node's `bad_indices_policy`.
Expr scatter_nd(const Context& c, ops::ScatterNd::Combine combine, Expr x, Expr indices, Expr updates);

}  // namespace thaw::tf
