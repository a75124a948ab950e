// The layout of .keras: a folder for each object.
#include <set>

#include "frontends/keras/model/assign_weights.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

std::string inside(const std::string& folder, const std::string& name) {
  return folder.empty() || name.empty() ? folder + name : folder + '/' + name;
}

std::string numbered(const std::string& stem, int number) { return number == 0 ? stem : text("{}_{}", stem, number); }

bool has_weights(const Layer& layer) { return layer.definition && layer.definition->count(layer.config).learned > 0; }

class Folders {
 public:
  Folders(const std::map<std::string, StoredWeights>& folders, const Version& version)
      : folders_(folders), version_(version) {}

  void assign(Layer& layer, const std::string& folder) {
    layer.folder = folder;
    if (layer.is_unknown()) layer.weights = all_under(folder);
    if (layer.definition) {
      for (const std::string& store : layer.definition->stores) add(either_spelling(folder, store), layer.weights);
    }
    if (layer.network || layer.op == "StackedRNNCells")
      return assign_list(layer.children(), inside(folder, layer.network ? "layers" : "cells"));
    for (Layer& part : layer.parts) {
      // The activation of a recurrent layer belongs to its cell.
      const std::string in_cell = inside(inside(folder, "cell"), part.role);
      const std::string own = folders_.contains(in_cell) ? in_cell : inside(folder, part.role);
      assign_once(part, own, exists(own) ? Originals() : originals_of(part));
    }
  }

 private:
  using Originals = std::vector<const Layer*>;

  /// Private attributes have an underscore in Keras 2, and some of them also in Keras 3.
  std::string either_spelling(const std::string& folder, const std::string& name) const {
    return name.empty() || folders_.contains(inside(folder, name)) ? inside(folder, name) : inside(folder, '_' + name);
  }

  void add(const std::string& folder, StoredWeights& weights) const {
    const auto found = folders_.find(folder);
    if (found == folders_.end()) return;
    for (const auto& [name, data] : found->second) weights.push_back({inside(folder, name), data});
  }

  StoredWeights all_under(const std::string& folder) const {
    StoredWeights weights;
    add(folder, weights);
    const std::string prefix = folder + '/';
    for (auto next = folders_.lower_bound(prefix); next != folders_.end() && next->first.starts_with(prefix); ++next)
      add(next->first, weights);
    return weights;
  }

  bool exists(const std::string& folder) const {
    const auto next = folders_.lower_bound(folder + '/');
    return folders_.contains(folder) || (next != folders_.end() && next->first.starts_with(folder + '/'));
  }

  /// The saved layers that this may be a copy of. A nested model's config often has the shared id only on later copies.
  Originals originals_of(const Layer& layer) const {
    Originals originals;
    const auto [first, last] = saved_.equal_range(layer.name);
    for (auto next = first; next != last && originals.size() < 2; ++next) {
      const Layer* earlier = next->second;
      if (!layer.shared_id.empty() && earlier->shared_id == layer.shared_id) return {earlier};
      if (earlier->shared_id.empty() && earlier->class_name == layer.class_name) originals.push_back(earlier);
    }
    return originals;
  }

  /// A shared layer is saved only where it first appears.
  void assign_once(Layer& layer, const std::string& own_folder, const Originals& originals) {
    const std::string folder = originals.empty() ? own_folder : originals[0]->folder;
    if (originals.empty()) saved_.emplace(layer.name, &layer);
    if (originals.size() > 1 && !all_under(folder).empty())
      layer.fault = "it is shared, and the file does not say which of the earlier layers of its name it is";
    assign(layer, folder);
  }

  /// The members of a list are named by class, and counted. Keras 3 counts a shared layer again.
  void assign_list(std::vector<Layer>& layers, const std::string& list) {
    std::map<std::string, int> counts;
    std::set<std::string> short_classes;
    for (Layer& layer : layers) {
      if (layer.is_operation()) continue;
      const std::string stem = inside(list, snake_case(layer.class_name));
      int& count = counts[stem];
      if (!version_.is_since(2, 14)) count = next_number(stem, count);
      const std::string folder = numbered(stem, count);
      const bool may_repeat = (version_.generation < 3 && !layer.shared_id.empty()) || !exists(folder);
      const Originals originals = may_repeat ? originals_of(layer) : Originals();
      if (originals.empty() || version_.generation == 3) ++count;
      assign_once(layer, folder, originals);
      if (version_.generation < 3 && !exists(layer.folder) && has_weights(layer))
        short_classes.insert(layer.class_name);
    }
    // If Keras 2 passed over one as a repeat, those after it have moved up.
    for (Layer& layer : layers) {
      if (short_classes.contains(layer.class_name))
        layer.fault = text("the file has the weights of fewer {} layers than its architecture", layer.class_name);
    }
  }

  /// Until 2.14, Keras counted a layer each time that it met it, which leaves gaps.
  int next_number(const std::string& stem, int number) const {
    constexpr int kWidestGap = 16;
    for (int next = number; next <= number + kWidestGap; ++next) {
      if (exists(numbered(stem, next))) return next;
    }
    return number;
  }

  const std::map<std::string, StoredWeights>& folders_;
  const Version& version_;
  std::multimap<std::string, const Layer*> saved_;
};

}  // namespace

void assign_folders(Layer& model, const std::map<std::string, StoredWeights>& folders, const Version& version) {
  Folders(folders, version).assign(model, "");
}

std::string snake_case(std::string_view class_name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string name(class_name.substr(class_name.rfind('>') + 1));
  std::erase_if(name, [](unsigned char c) { return c != '_' && c < 0x80 && std::isalnum(c) == 0; });
  std::string snake;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_upper = name[i] >= 'A' && name[i] <= 'Z';
    if (is_upper && i > 0 && (is_lower(name[i - 1]) || is_lower(name[i + 1]))) snake += '_';
    snake += is_upper ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return snake;
}

}  // namespace thaw::keras
