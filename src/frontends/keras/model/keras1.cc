#include "frontends/keras/model/keras1.h"

#include <array>

namespace thaw::keras {
namespace {

constexpr auto kRenamedKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"atrous_rate", "dilation_rate"},
    {"bias", "use_bias"},
    {"border_mode", "padding"},
    {"filter_length", "kernel_size"},
    {"inner_activation", "recurrent_activation"},
    {"length", "size"},
    {"nb_filter", "filters"},
    {"output_dim", "units"},
    {"p", "rate"},
    {"pool_length", "pool_size"},
    {"stride", "strides"},
    {"subsample", "strides"},
    {"subsample_length", "strides"},
});

std::string class_in_keras2(std::string name) {
  if (name == "Deconvolution2D") return "Conv2DTranspose";
  if (name == "TimeDistributedDense") return "Dense";
  if (name.starts_with("Atrous")) name.erase(0, std::string_view("Atrous").size());
  constexpr std::string_view kLong = "Convolution";
  if (const size_t at = name.find(kLong); at != std::string::npos) name.replace(at, kLong.size(), "Conv");
  return name;
}

void join_keys(Json& config, std::string_view joined, std::initializer_list<std::string_view> keys) {
  if (!config.has(*keys.begin())) return;
  Json list = Json::of_list({});
  for (const std::string_view key : keys) list.items.push_back(config.take(key));
  config.set(joined, std::move(list));
}

/// Uneven amounts were a dictionary, or one flat list.
void pair_up_padding(Json& config) {
  Json padding = config.take("padding");
  if (padding.is_object()) {
    Json flat = Json::of_list({});
    for (const char* side : {"top_pad", "bottom_pad", "left_pad", "right_pad"})
      flat.items.push_back(padding.has(side) ? padding[side] : Json::of_integer(0));
    padding = std::move(flat);
  }
  if (const std::vector<Json> flat = padding.items; flat.size() == 4)
    padding.items = {Json::of_list({flat[0], flat[1]}), Json::of_list({flat[2], flat[3]})};
  config.set("padding", std::move(padding));
}

}  // namespace

void Keras1Upgrade::operator()(Json& entry, const Version& version) {
  // Early Keras 2 still had these.
  const bool is_relic = entry["class_name"].is("MaxoutDense") || entry["class_name"].is("Highway");
  if ((version.generation != 1 && !is_relic) || !entry["config"].is_object()) return;
  const std::string name = class_in_keras2(entry["class_name"].text);
  Json config = entry.take("config");
  for (const auto& [old_key, key] : kRenamedKeys) {
    if (config.has(old_key) && name != "Embedding") config.set(key, config.take(old_key));
  }
  join_keys(config, "kernel_size", {"nb_row", "nb_col"});
  join_keys(config, "kernel_size", {"kernel_dim1", "kernel_dim2", "kernel_dim3"});
  if (name == "ZeroPadding2D") pair_up_padding(config);
  if (config.has("dim_ordering")) is_channels_first_ = config.take("dim_ordering").is("th");
  if (name.ends_with("2D") || name.ends_with("3D") || name == "Conv2DTranspose")
    config.set("data_format", Json::of_string(is_channels_first_ ? "channels_first" : "channels_last"));
  entry.set("class_name", Json::of_string(name));
  entry.set("config", std::move(config));
}

}  // namespace thaw::keras
