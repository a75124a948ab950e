#include "frontends/tensorflow/translate/layers.h"
#include "ops/normalize.h"

namespace thaw::tf {
namespace {

using ops::Reduce;

/// The statistics are the batch's own. The variance that is handed on has Bessel's correction.
Exprs batch_norm_in_training(Context& c, double epsilon, double share, bool channels_first) {
  const Expr x = cast(c.input(0), c.input(1).dtype());
  const int64_t rank = x.type().has_rank() ? x.type().rank() : std::ssize(c.attrs().string("data_format", "NHWC"));
  require(rank == 4 || rank == 5, "expected a tensor of rank 4 or 5, but got {}", x.type());
  Ints axes = iota(rank);
  axes.erase(axes.begin() + (channels_first ? 1 : rank - 1));
  const Expr y = emit(ops::Standardize{axes, epsilon}, {x}) * along_channels(c.input(1), x, channels_first) +
                 along_channels(c.input(2), x, channels_first);

  const Expr mean = reduce(Reduce::Kind::Mean, x, axes);
  const Expr variance =
      reduce(Reduce::Kind::Mean, unary(ops::Unary::Kind::Square, x - along_channels(mean, x, channels_first)), axes);
  const Expr count = cast(reduce(Reduce::Kind::Prod, gather(shape_of(x), x.ints(axes)), {0}), x.dtype());
  const Expr corrected = variance * (count / binary(ops::Binary::Kind::Maximum, count - 1, 1));
  const auto running = [&](size_t input, Expr current) {
    return share == 1 ? current : c.input(input) * (1 - share) + current * share;
  };
  return {cast(y, c.input(0).dtype()), running(3, mean), running(4, corrected), mean, variance, x.scalar(0)};
}

Results fused_batch_norm(Context& c) {
  const double epsilon = c.attrs().real("epsilon", 1e-4F);
  const bool channels_first = is_channels_first(c.attrs());
  const double share = c.attrs().real("exponential_avg_factor", 1);
  if (c.attrs().flag("is_training", true)) return batch_norm_in_training(c, epsilon, share, channels_first);
  const Expr mean = c.input(3);
  const Expr variance = c.input(4);
  const Expr y = batch_norm(c.input(0), c.input(1), c.input(2), mean, variance, epsilon, channels_first);
  return Exprs{y, mean, variance, mean, variance, mean.scalar(0)};
}

Results global_batch_norm(Context& c) {
  const Expr scale = c.attrs().flag("scale_after_normalization") ? c.input(4) : c.input(0).scalar(1);
  return batch_norm(c.input(0), scale, c.input(3), c.input(1), c.input(2), c.attrs().real("variance_epsilon"), false);
}

Results lrn(Context& c) {
  const Attrs& attrs = c.attrs();
  return emit(ops::Lrn{attrs.integer("depth_radius", 5), attrs.real("bias", 1), attrs.real("alpha", 1),
                       attrs.real("beta", 0.5F)},
              {c.input(0)});
}

}  // namespace

void add_normalization_ops(Table& table) {
  table.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", fused_batch_norm);
  table.add("BatchNormWithGlobalNormalization", global_batch_norm);
  table.add("LRN", lrn);
  table.add_same("Softmax", ops::Softmax{}, 1);
  table.add_same("LogSoftmax", ops::Softmax{.log = true}, 1);
}

}  // namespace thaw::tf
