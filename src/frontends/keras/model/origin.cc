#include "frontends/keras/model/origin.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace thaw::keras {
namespace {

constexpr int kNewest = 999;

/// Whether any object in the value has one of these keys.
bool mentions(const Json& value, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&](std::string_view key) { return value.has(key); }) ||
         std::ranges::any_of(value.items, [&](const Json& item) { return mentions(item, keys); });
}

bool has_policy_object(const Json& value) {
  return value["dtype"].is_object() || std::ranges::any_of(value.items, has_policy_object);
}

/// The JSON of Keras 3 has no version, but some releases added a key to the initializers or the input layers.
int keras3_release(const Json& config) {
  if (mentions(config, {"input_axes"})) return kNewest;
  if (mentions(config, {"optional"})) return 14;
  if (mentions(config, {"ragged"})) return 12;
  return has_policy_object(config) ? 8 : 3;
}

/// Layers that people had written for themselves, each in their own way, before Keras took their names.
struct Arrival {
  int generation;
  int release;
  /// The start of each name, with spaces between them.
  std::string_view classes;
};

constexpr auto kArrivals = std::to_array<Arrival>({
    {2, 1, "ReLU Softmax"},
    {2, 4, "MultiHeadAttention"},
    {2, 9, "RandomBrightness UnitNormalization"},
    {2, 11, "GroupNormalization"},
    {2, 12, "Identity SpectralNormalization"},
    {3, 0,
     "Adaptive AugMix AutoContrast CutMix Equalization GroupQuery GroupedQuery MelSpectrogram MixUp Mosaic Pipeline "
     "RMSNormalization RandAugment RandomColor RandomElastic RandomErasing RandomGaussian RandomGrayscale RandomHue "
     "RandomInvert RandomPerspective RandomPosterization RandomSaturation RandomSharpness RandomShear "
     "ReversibleEmbedding STFTSpectrogram Solarization"},
});

/// The standalone Keras 2 never had these.
constexpr std::string_view kOfTensorFlow = "CenterCrop LayerNormalization Normalization Random Rescaling Resizing";

bool is_among(std::string_view name, std::string_view starts) {
  while (!starts.empty()) {
    const std::string_view start = starts.substr(0, starts.find(' '));
    if (name.starts_with(start)) return true;
    starts.remove_prefix(std::min(start.size() + 1, starts.size()));
  }
  return false;
}

}  // namespace

Version version_of(const Container& container) {
  Version version{container.keras_version};
  const char* next = version.text.data();
  const char* end = next + version.text.size();
  for (int* number : {&version.generation, &version.release, &version.patch})
    next = std::min(std::from_chars(next, end, *number).ptr + 1, end);
  // The dialect tells the generation more surely than the stated version, which may be that of separate weights.
  const Json& config = container.architecture;
  if (version.generation != 3 && mentions(config, {"batch_shape", "keras_history"}))
    return {"", 3, keras3_release(config)};
  if (version.generation != 1 && mentions(config, {"W_regularizer", "nb_filter", "inner_activation"}) &&
      !mentions(config, {"kernel_initializer"})) {
    return {"", 1};
  }
  return version.generation >= 1 && version.generation <= 3 ? version : Version{"", 2, kNewest};
}

bool is_from_theano(const Container& container, const Version& version) {
  if (!container.backend.empty() || version.generation > 1) return container.backend == "theano";
  // Keras 1 did not name its backend, but only TensorFlow's variables end in ":0".
  return std::ranges::none_of(container.weights->groups, [](const WeightIndex::Group& group) {
    return !group.weights.empty() && group.weights[0].name.ends_with(":0");
  });
}

bool is_users_class(const Json& entry, const Version& version) {
  if (entry.has("module")) {
    const std::string package = entry["module"].text.substr(0, entry["module"].text.find('.'));
    return package != "keras" && package != "tf_keras" && package != "tensorflow" && package != "keras_core";
  }
  const std::string& name = entry["class_name"].text;
  if (name == "StochasticDepth") return !entry["config"].has("drop_path_rate");
  if (!version.has_tensorflow2_meaning() && is_among(name, kOfTensorFlow)) return true;
  return std::ranges::any_of(kArrivals, [&](const Arrival& arrival) {
    return !version.is_since(arrival.generation, arrival.release) && is_among(name, arrival.classes);
  });
}

}  // namespace thaw::keras
