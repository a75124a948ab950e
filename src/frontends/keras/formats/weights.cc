#include "frontends/keras/formats/weights.h"

#include <algorithm>
#include <set>

namespace thaw::keras {
namespace {

using hdf5::Address;
using Names = std::vector<std::string>;

/// A list that is too long for one attribute is spread over name0, name1 and so on.
std::optional<Names> names_in(hdf5::File& file, Address group, std::string_view attribute) {
  std::optional<Names> names = file.strings(group, attribute);
  if (names) return names;
  for (int part = 0; const std::optional<Names> more = file.strings(group, text("{}{}", attribute, part)); ++part) {
    if (!names) names.emplace();
    names->insert(names->end(), more->begin(), more->end());
  }
  return names;
}

Address member(hdf5::File& file, Address group, const std::string& name) {
  const std::optional<Address> found = file.find(group, name);
  require(found.has_value(), "the file lists '{}' among its weights, but does not hold it", name);
  return *found;
}

void add_named_groups(hdf5::File& file, Address root, const Names& layers, WeightIndex& index) {
  std::set<Address> seen;
  for (const std::string& layer : layers) {
    const Address group = member(file, root, layer);
    require(seen.insert(group).second, "the file lists the weights of '{}' twice", layer);
    index.groups.push_back({layer});
    for (const std::string& name : names_in(file, group, "weight_names").value_or(Names()))
      index.groups.back().weights.push_back({name, file.dataset(member(file, group, name))});
  }
}

/// The first Keras wrote layer_0/param_0, and no names.
void add_numbered_groups(hdf5::File& file, WeightIndex& index) {
  std::set<Address> seen;
  for (int layer = 0; const auto group = file.find(file.root(), text("layer_{}", layer)); ++layer) {
    hdf5::expect(seen.insert(*group).second, "its weights, which several layers claim");
    index.groups.emplace_back();
    for (int weight = 0; const auto data = file.find(*group, text("param_{}", weight)); ++weight)
      index.groups.back().weights.push_back({text("param_{}", weight), file.dataset(*data)});
  }
}

/// Keras 2 joined a path with backslashes on Windows.
std::string usual_path(std::string path) {
  std::ranges::replace(path, '\\', '/');
  for (size_t at = 0; (at = path.find(kEarlyLayersFolder, at)) != std::string::npos;)
    path.replace(at, kEarlyLayersFolder.size(), "layers");
  return path;
}

void add_folders(hdf5::File& file, WeightIndex& index) {
  constexpr size_t kLongestPath = 4096;
  std::set<Address> seen;
  for (std::vector<std::pair<std::string, Address>> pending{{"", file.root()}}; !pending.empty();) {
    const auto [path, group] = std::move(pending.back());
    pending.pop_back();
    hdf5::expect(seen.insert(group).second && path.size() < kLongestPath, "its groups, which lead in circles");
    for (const auto& [name, address] : file.links(group)) {
      if (name == "vars") {
        hdf5::expect(seen.insert(address).second, "its weights, which several layers claim");
        StoredWeights& weights = index.folders[path];
        for (const auto& [key, data] : file.links(address)) weights.push_back({key, file.dataset(data)});
        // "10" comes after "9".
        std::ranges::sort(weights, {}, [](const StoredWeight& w) { return std::pair(w.name.size(), w.name); });
      } else if (name != "optimizer" && !name.starts_with("optimizer\\")) {
        pending.emplace_back((path.empty() ? "" : path + '/') + usual_path(name), address);
      }
    }
  }
}

}  // namespace

bool WeightIndex::add(hdf5::File& file) {
  const Address root = file.find(file.root(), "model_weights").value_or(file.root());
  if (const std::optional<Names> layers = names_in(file, root, "layer_names")) {
    add_named_groups(file, root, *layers, *this);
    return true;
  }
  add_numbered_groups(file, *this);
  if (groups.empty()) add_folders(file, *this);
  return !groups.empty() || !folders.empty();
}

}  // namespace thaw::keras
