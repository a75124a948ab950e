#include "core/spending.h"
#include "frontends/keras/layers/common.h"
#include "ops/conv.h"
#include "ops/rules.h"

namespace thaw::keras {
namespace {

using PoolKind = ops::Pool::Kind;

Expr pool(Context& c, PoolKind kind, int64_t rank) {
  const Ints size = c.sizes("pool_size", rank, 2);
  ops::Window window = window_of(c, size);
  if (c.option("strides").is_null()) window.strides = size;
  for (int64_t axis = 0; axis < rank && c.is_from_theano() && c.word("padding", "valid") == "same"; ++axis) {
    window.after[axis] = size[axis] > 2 && size[axis] % 2 == 1 ? 1 : 0;
    window.before[axis] = size[axis] - 1 - window.after[axis];
  }
  return in_channels_last(c, rank, c.input(), [&](Expr x) {
    return emit(ops::Pool{kind, size, window}, {frontends::as_3d_kernels_see(x, window, x.ints(size))});
  });
}

Ints spatial_axes(Context& c, int64_t rank) {
  return is_channels_first(c) ? ops::part(iota(rank + 2), 2) : ops::part(iota(rank + 1), 1);
}

Expr global_pool(Context& c, Reduction kind, int64_t rank) {
  const auto [x, mask] = c.masked_input();
  const Ints axes = spatial_axes(c, rank);
  const bool keeps = c.flag("keepdims", false);
  if (!mask || kind != Reduction::Mean || rank != 1) return reduce(kind, x, axes, keeps);
  const Expr is_kept = expand_dims(cast(*mask, DType::Bool), is_channels_first(c) ? 1 : 2);
  return reduce(Reduction::Sum, select(is_kept, x, 0), axes, keeps) /
         reduce(Reduction::Sum, cast(is_kept, x.dtype()), axes, keeps);
}

/// Result i of n covers the input from the floor of i / n of its size to the ceiling of (i + 1) / n.
Expr adaptive_pool(Context& c, Reduction kind, int64_t rank) {
  const Ints counts = c.sizes("output_size", rank);
  const Ints axes = spatial_axes(c, rank);
  Expr x = c.input();
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t size = known_size(x, axes[i]);
    count_nodes(16 * counts[i]);
    Exprs pieces;
    for (int64_t piece = 0; piece < counts[i]; ++piece) {
      const Expr begin = x.integer((Dim(size) * piece).number() / counts[i]);
      const Expr end = x.integer(ceil_div((Dim(size) * (piece + 1)).number(), counts[i]));
      pieces.push_back(reduce(kind, slice_axis(x, axes[i], begin, end), {axes[i]}, true));
    }
    x = concat(pieces, axes[i]);
  }
  return x;
}

}  // namespace

void add_pooling_layers(Table& table) {
  table.begin("Pooling");
  for (const int64_t rank : {1, 2, 3}) {
    const auto add = [&](std::string_view name, auto function, auto kind) {
      table.add(text("{}Pooling{}D", name, rank), [=](Context& c) { return function(c, kind, rank); });
    };
    add("Max", pool, PoolKind::Max);
    add("Average", pool, PoolKind::Average);
    add("GlobalMax", global_pool, Reduction::Max);
    add("GlobalAverage", global_pool, Reduction::Mean);
    add("AdaptiveMax", adaptive_pool, Reduction::Max);
    add("AdaptiveAverage", adaptive_pool, Reduction::Mean);
  }
}

}  // namespace thaw::keras
