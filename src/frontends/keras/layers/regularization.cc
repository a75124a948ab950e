// Layers that only act in training.
#include "frontends/keras/layers/common.h"
#include "ops/random.h"

namespace thaw::keras {
namespace {

Expr idle(Context& c) {
  require(!c.is_training(), ErrorKind::Unsupported,
          "the model calls it with training=True, where it is random. Feed its result as an input, or register a "
          "custom op for it.");
  c.ignore_all_options();
  return c.input();
}

Results augmentation(Context& c) {
  idle(c);
  return c.real_input();
}

Results activity_regularization(Context& c) {
  c.ignore_all_options();
  return c.input();
}

/// Some models keep it on when they predict, to sample their uncertainty. `spatial_rank` axes share each draw.
Expr dropout(Context& c, int64_t spatial_rank) {
  if (!c.is_training()) return idle(c);
  const Expr x = c.input();
  Ints axes = iota(known_rank(x));
  if (spatial_rank > 0) axes = {0, is_channels_first(c) ? 1 : -1};
  if (const Json& noise_shape = c.option("noise_shape"); !noise_shape.is_null()) {
    const Shape shape = noise_shape.as_shape();
    require(shape.size() == axes.size(), ErrorKind::Unsupported, "the noise_shape {} is not supported", noise_shape);
    std::erase_if(axes, [&](int64_t axis) { return shape.at(normalize_axis(axis, std::ssize(shape))) == 1; });
  }
  const double rate = c.real("rate");
  const ops::Random uniform{ops::Random::Distribution::Uniform, x.dtype()};
  return select(binary(GreaterEqual, emit(uniform, {shape_along(x, axes)}), rate), x / (1 - rate), 0);
}

template <int64_t kSpatialRank>
Results dropout_layer(Context& c) {
  return dropout(c, kSpatialRank);
}

}  // namespace

void add_regularization_layers(Table& table) {
  table.begin("Dropout and noise");
  table.add("Dropout", {dropout_layer<0>, so_many<0>, true});
  table.add("SpatialDropout1D", {dropout_layer<1>, so_many<0>, true});
  table.add("SpatialDropout2D", {dropout_layer<2>, so_many<0>, true});
  table.add("SpatialDropout3D", {dropout_layer<3>, so_many<0>, true});
  table.add("AlphaDropout GaussianDropout GaussianNoise", {idle, so_many<0>, true});
  table.add("ActivityRegularization", {activity_regularization, so_many<0>, true});
  table.begin("Of keras.applications");
  table.add("StochasticDepth", idle);
  table.begin("Augmentation");
  table.add(
      "AugMix CutMix Equalization MixUp Mosaic RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter "
      "RandomContrast RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight "
      "RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation RandomSaturation RandomSharpness "
      "RandomShear RandomTranslation RandomWidth RandomZoom Solarization",
      augmentation);
}

}  // namespace thaw::keras
