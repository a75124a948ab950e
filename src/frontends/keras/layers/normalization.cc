#include "frontends/keras/layers/common.h"
#include "ops/normalize.h"
#include "ops/rules.h"

namespace thaw::keras {
namespace {

Ints axes_of(Context& c) { return c.option("axis").is_null() ? Ints{-1} : c.option("axis").as_ints(); }

/// A weight with an element for each position on these axes, shaped to broadcast against x.
Expr along(Expr weight, Expr x, const Ints& axes) {
  if (axes.size() != 1) return reshape(weight, shape_along(x, axes));
  const Expr vector = reshape(weight, {-1});
  if (axes[0] == -1 || x.type().has_rank(axes[0] + 1)) return vector;
  if (x.type().has_rank()) normalize_axis(axes[0], x.type().rank());
  require(axes[0] > -kMostAxes, "there is no axis {}", axes[0]);
  return padded_to_rank(vector, axes[0] < 0 ? x.integer(-axes[0]) : rank_of(x) - static_cast<double>(axes[0]));
}

struct Affine {
  std::optional<Expr> gamma;
  std::optional<Expr> beta;

  static Affine of(Context& c, Expr x, const Ints& axes) {
    Affine affine;
    if (c.flag("scale", true)) affine.gamma = along(c.weight(), x, axes);
    if (c.flag("center", true)) affine.beta = along(c.weight(), x, axes);
    return affine;
  }

  Expr operator()(Expr x) const {
    if (gamma) x = x * *gamma;
    return beta ? x + *beta : x;
  }
};

WeightCount affine_weights(const Json& config) {
  if (config["rms_scaling"].as_bool()) return {1};
  return {(config["scale"].as_bool(true) ? 1 : 0) + (config["center"].as_bool(true) ? 1 : 0)};
}

Ints other_axes(Expr x, const Ints& axes) {
  const std::vector<bool> is_listed = ops::axis_mask(axes, known_rank(x));
  Ints others = iota(known_rank(x));
  std::erase_if(others, [&](int64_t axis) { return is_listed[axis]; });
  return others;
}

Expr variance_of(Expr x, const Ints& axes) {
  return reduce(Reduction::Mean, unary(Square, x - reduce(Reduction::Mean, x, axes, true)), axes, true);
}

Results batch_normalization(Context& c) {
  // Keras 1 had modes: 1 normalizes each example, and 2 always uses the batch's own statistics.
  const int64_t mode = c.integer("mode", 0);
  c.ignore({"renorm_clipping", "renorm_momentum", "synchronized", "fused", "virtual_batch_size"});
  const Expr x = c.real_input();
  const Ints axes = axes_of(c);
  const double epsilon = c.real("epsilon", 1e-3);
  const Affine affine = Affine::of(c, x, axes);
  const Expr mean = along(c.weight(), x, axes);
  const Expr variance = along(c.weight(), x, axes);
  if (c.flag("renorm", false)) c.ignore_other_weights();

  const bool is_thawed = c.layer().config["trainable"].as_bool(true) || !c.version().has_tensorflow2_meaning();
  if (mode == 1)
    return affine((x - reduce(Reduction::Mean, x, {-1}, true)) /
                  (unary(Sqrt, variance_of(x, {-1}) + epsilon) + epsilon));
  if (mode == 2 || (c.is_training() && is_thawed)) {
    require(!c.flag("renorm", false) && c.option("virtual_batch_size").is_null() && !c.masked_input().mask,
            ErrorKind::Unsupported, "with training=True, renorm, virtual batches and masks are not supported");
    return affine(emit(ops::Standardize{other_axes(x, axes), epsilon}, {x}));
  }
  // The first releases kept the deviation, and not its square.
  if (!c.version().is_since(1, 0, c.is_from_theano() ? 7 : 6)) return affine((x - mean) / (variance + epsilon));
  return frontends::batch_norm(x, affine.gamma.value_or(x.scalar(1)), affine.beta.value_or(x.scalar(0)), mean, variance,
                               epsilon, false);
}

WeightCount batch_weights(const Json& config) {
  return {affine_weights(config).learned, config["renorm"].as_bool() ? 5 : 2};
}

Results layer_normalization(Context& c) {
  const Expr x = c.real_input();
  const Ints axes = axes_of(c);
  // Keras always writes it, and a custom class of this name might mean any.
  const double epsilon = c.real("epsilon");
  if (!c.flag("rms_scaling", false)) return Affine::of(c, x, axes)(emit(ops::Standardize{axes, epsilon}, {x}));
  c.ignore({"scale", "center"});
  return x * unary(Rsqrt, variance_of(x, axes) + epsilon) * along(c.weight(), x, axes);
}

Results rms_normalization(Context& c) {
  const Expr x = c.real_input();
  const Ints axes = axes_of(c);
  const Expr power = reduce(Reduction::Mean, unary(Square, x), axes, true);
  return x * unary(Rsqrt, power + c.real("epsilon")) * along(c.weight(), x, axes);
}

Results group_normalization(Context& c) {
  const Expr x = c.real_input();
  require(c.version().is_since(3) || !c.masked_input().mask, ErrorKind::Unsupported, "a mask is not supported");
  const int64_t axis = normalize_axis(c.integer("axis", -1), known_rank(x));
  const int64_t channels = known_size(x, axis);
  const int64_t groups = c.integer("groups", 32) == -1 ? channels : c.count("groups", 32);
  require(axis > 0 && groups > 0 && channels % groups == 0, "{} channels make no {} groups", channels, groups);
  const Expr shape = shape_of(x);
  const Expr grouped =
      reshape(x, concat({slice(shape, 0, axis), x.ints({groups, channels / groups}), slice(shape, axis + 1)}, 0));
  const Expr y = emit(ops::Standardize{other_axes(grouped, {0, axis}), c.real("epsilon")}, {grouped});
  return Affine::of(c, x, {axis})(reshape(y, shape));
}

Results unit_normalization(Context& c) {
  return emit(ops::L2Normalize{axes_of(c), c.version().is_since(3, 6) ? 1e-24 : 1e-12}, {c.real_input()});
}

/// Its statistics are in its config if they were given, and are weights if they were adapted.
Results feature_normalization(Context& c) {
  const Expr x = c.real_input();
  const Ints axes = c.option("axis").is_null() ? Ints() : c.option("axis").as_ints();
  const auto statistic = [&](std::string_view key) {
    const Expr value = c.option("mean").is_null() ? c.weight() : c.tensor(c.option(key), c.dtype());
    if (element_count(value.type().shape().value_or(Shape())) == 1) return reshape(value, Ints{});
    if (axes.size() == 1) return along(value, x, axes);
    const Expr shape = shape_along(x, axes);
    const Ints sorted = other_axes(x, other_axes(x, axes));
    return reshape(broadcast_to(value, gather(shape, x.ints(sorted))), shape);
  };
  const Expr mean = statistic("mean");
  const Expr deviation = binary(Maximum, unary(Sqrt, statistic("variance")), kEpsilon);
  c.ignore_other_weights();  // The count.
  const Expr y = c.flag("invert", false) ? x * deviation + mean : (x - mean) / deviation;
  return Signal{y, c.version().is_since(3) ? c.masked_input().mask : std::nullopt};
}

WeightCount feature_weights(const Json& config) { return {0, config["mean"].is_null() ? 3 : 0}; }

}  // namespace

void add_normalization_layers(Table& table) {
  table.begin("Normalization");
  table.add("BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization",
            {batch_normalization, batch_weights, true});
  table.add("LayerNormalization", {layer_normalization, affine_weights, true});
  table.add("RMSNormalization", {rms_normalization, so_many<1>});
  table.add("GroupNormalization", {group_normalization, affine_weights, true});
  table.add("UnitNormalization", {unit_normalization, so_many<0>, true});
  table.begin("Preprocessing");
  table.add("Normalization", {feature_normalization, feature_weights});
}

}  // namespace thaw::keras
