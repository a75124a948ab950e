#include "frontends/keras/model/network.h"

namespace thaw::keras {
namespace {

void add_leaves(const Json& value, std::vector<const Json*>& leaves) {
  if (value.is_object()) {
    std::map<std::string_view, const Json*> sorted;
    for (size_t i = 0; i < value.items.size(); ++i) sorted.emplace(value.keys[i], &value.items[i]);
    for (const auto& member : sorted) add_leaves(*member.second, leaves);
  } else if (value.is_list() && value.text.empty()) {
    for (const Json& item : value.items) add_leaves(item, leaves);
  } else {
    leaves.push_back(&value);
  }
}

}  // namespace

std::vector<Layer>& Layer::children() { return network ? network->layers : parts; }

const std::vector<Layer>& Layer::children() const { return network ? network->layers : parts; }

const Layer* Layer::part(std::string_view wanted) const {
  const auto found = std::ranges::find(parts, wanted, &Layer::role);
  return found == parts.end() ? nullptr : &*found;
}

Arguments Arguments::of_tensors(size_t count) {
  Json list = Json::of_list({});
  for (size_t i = 0; i < count; ++i) list.items.push_back(Json::of_tensor(i));
  return {count == 1 ? list : Json::of_list({list})};
}

std::optional<DType> dtype_named(const Json& name) {
  static const std::map<std::string, std::string> kOthers{
      {"float", "float32"}, {"double", "float64"}, {"half", "float16"}, {"int", "int64"}, {"str", "string"}};
  if (name.is_object()) return dtype_named(name["config"].is_string() ? name["config"] : name["config"]["name"]);
  std::string word = name.text;
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const std::string_view prefix : {"mixed_", "dt_"}) {
    if (word.starts_with(prefix)) word.erase(0, prefix.size());
  }
  if (kOthers.contains(word)) word = kOthers.at(word);
  for (int number = 0; number <= static_cast<int>(DType::String); ++number) {
    if (to_string(static_cast<DType>(number)) == word) return static_cast<DType>(number);
  }
  return std::nullopt;
}

std::vector<const Json*> leaves_of(const Json& value) {
  std::vector<const Json*> leaves;
  add_leaves(value, leaves);
  return leaves;
}

}  // namespace thaw::keras
