// The layout of .keras: a folder for each object.
#include "frontends/keras/model/assign_weights.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

std::string inside(const std::string& folder, const std::string& name) {
  return folder.empty() || name.empty() ? folder + name : folder + '/' + name;
}

std::string identity(const Layer& layer) {
  return layer.shared_id.empty() ? layer.class_name + ' ' + layer.name : layer.shared_id;
}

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
      assign(part, folders_.contains(in_cell) ? in_cell : inside(folder, part.role));
    }
  }

 private:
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

  /// The members of a list are named by class, and counted. A shared layer is saved only where it first appears, and
  /// only Keras 3 counts it again.
  void assign_list(std::vector<Layer>& layers, const std::string& list) {
    std::map<std::string, int> counts;
    for (Layer& layer : layers) {
      if (layer.is_operation()) continue;
      const std::string stem = inside(list, snake_case(layer.class_name));
      const auto numbered = [&](int number) { return number == 0 ? stem : text("{}_{}", stem, number); };
      int& count = counts[stem];
      // Keras 2.12 met each layer with weights twice, and counted it both times.
      if (!version_.is_since(2, 14) && count % 2 == 1 && !exists(numbered(count))) ++count;
      const auto earlier = saved_at_.find(identity(layer));
      const bool is_repeat = earlier != saved_at_.end() &&
                             ((version_.generation < 3 && !layer.shared_id.empty()) || !exists(numbered(count)));
      const std::string folder = is_repeat ? earlier->second : numbered(count);
      if (!is_repeat || version_.generation == 3) ++count;
      saved_at_.emplace(identity(layer), folder);
      assign(layer, folder);
    }
  }

  const std::map<std::string, StoredWeights>& folders_;
  const Version& version_;
  std::map<std::string, std::string> saved_at_;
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
