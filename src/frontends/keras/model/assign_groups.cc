// The layout of .h5: one list for each layer of the outermost model, which has to be dealt out to the layers inside it.
#include <set>

#include "frontends/keras/model/assign_weights.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

/// Visits a layer, and then all that lies inside it.
void for_each_layer(Layer& layer, const std::function<void(Layer&)>& visit) {
  visit(layer);
  for (Layer& child : layer.children()) for_each_layer(child, visit);
}

WeightCount own_count(const Layer& layer) {
  return layer.definition ? layer.definition->count(layer.config) : WeightCount();
}

bool has_unknown(const Layer& layer) {
  return layer.is_unknown() || std::ranges::any_of(layer.children(), has_unknown);
}

bool has_counted_weights(const Layer& layer) {
  const WeightCount count = own_count(layer);
  return count.learned + count.statistics > 0 || std::ranges::any_of(layer.children(), has_counted_weights);
}

struct Slot {
  Layer* layer;
  /// Training would change it, unless the layer is frozen.
  bool is_learned;
};

using Slots = std::vector<Slot>;

void append(Slots& slots, const Slots& more) { slots.insert(slots.end(), more.begin(), more.end()); }

/// The orders in which Keras lists the weights of a layer.
struct Order {
  Slots trainable;
  Slots frozen;
  Slots layer_by_layer;

  Slots trainable_first() const {
    Slots slots = trainable;
    append(slots, frozen);
    return slots;
  }
};

/// A shared layer that is in `seen` is not listed again.
Order order_of(Layer& layer, const Version& version, std::set<std::string>& seen) {
  Order order;
  if (!layer.shared_id.empty() && !seen.insert(layer.shared_id).second) return order;
  const WeightCount count = own_count(layer);
  order.trainable.assign(count.learned, {&layer, true});
  order.frozen.assign(count.statistics, {&layer, false});
  order.layer_by_layer = order.trainable_first();
  for (Layer& child : layer.children()) {
    const Order inner = order_of(child, version, seen);
    append(order.trainable, inner.trainable);
    append(order.frozen, inner.frozen);
    append(order.layer_by_layer, inner.layer_by_layer);
  }
  if (layer.config["trainable"].as_bool(true)) return order;
  order.frozen = version.generation == 3 ? order.layer_by_layer : order.trainable_first();
  order.trainable.clear();
  return order;
}

Order order_of(Layer& layer, const Version& version) {
  std::set<std::string> seen;
  return order_of(layer, version, seen);
}

bool fits(const Slots& slots, const StoredWeights& weights) {
  return std::ranges::equal(slots, weights, [](const Slot& slot, const StoredWeight& weight) {
    const std::string_view name = std::string_view(weight.name).substr(weight.name.rfind('/') + 1);
    return slot.is_learned ? !name.starts_with("moving_") : !name.starts_with("kernel") && !name.starts_with("gamma");
  });
}

bool deal_in_order(Layer& layer, const StoredWeights& weights, const Version& version) {
  const Order order = order_of(layer, version);
  // Keras 2.3 alone went layer by layer.
  const bool is_odd_one = version.generation == 2 && version.release == 3 && !version.has_tensorflow2_meaning();
  for (const bool goes_by_layer : {is_odd_one, !is_odd_one}) {
    const Slots slots = goes_by_layer ? order.layer_by_layer : order.trainable_first();
    if (!fits(slots, weights)) continue;
    for (size_t i = 0; i < slots.size(); ++i) slots[i].layer->weights.push_back(weights[i]);
    return true;
  }
  return false;
}

using Leaves = std::multimap<std::string, Layer*>;

/// The layers of a model, however deep, that are no models and wrap none.
void add_leaves(Layer& layer, Leaves& leaves) {
  const bool wraps_model = layer.parts.size() == 1 && layer.parts[0].network;
  if (!layer.network && !wraps_model) return void(leaves.emplace(layer.name, &layer));
  for (Layer& child : layer.children()) add_leaves(child, leaves);
}

/// The only leaf whose name is in the weight's, which is a path. Names may have slashes themselves.
Layer* named_owner(const std::string& weight, const Leaves& leaves) {
  constexpr int64_t kMostLevels = 24;
  if (std::ranges::count(weight, '/') > kMostLevels) return nullptr;
  const std::string path = '/' + weight;
  for (size_t end = path.rfind('/'); end > 0; end = path.rfind('/', end - 1)) {
    for (size_t start = 0; start < end; start = path.find('/', start + 1)) {
      const auto [first, last] = leaves.equal_range(path.substr(start + 1, end - start - 1));
      if (first != last && std::next(first) == last) return first->second;
    }
  }
  return nullptr;
}

void deal(Layer& layer, const StoredWeights& weights, const Version& version);

/// The config does not always say what was frozen, nor how many weights a custom layer has. Their names may tell.
bool deal_by_names(Layer& model, const StoredWeights& weights, const Version& version) {
  Leaves leaves;
  add_leaves(model, leaves);
  if (leaves.empty() || leaves.begin()->second == &model) return false;
  std::map<Layer*, StoredWeights> shares;
  for (const StoredWeight& weight : weights) shares[named_owner(weight.name, leaves)].push_back(weight);
  const auto is_served = [&](const Leaves::value_type& entry) {
    Layer& leaf = *entry.second;
    return has_unknown(leaf) || order_of(leaf, version).layer_by_layer.size() == shares[&leaf].size();
  };
  if (shares.contains(nullptr) || !std::ranges::all_of(leaves, is_served)) return false;
  for (const auto& [leaf, share] : shares) deal(*leaf, share, version);
  return true;
}

void deal(Layer& layer, const StoredWeights& weights, const Version& version) {
  if (layer.children().empty()) {
    layer.weights = weights;
  } else if (layer.op == "TimeDistributed" && layer.parts.size() == 1 && !layer.parts[0].network) {
    deal(layer.parts[0], weights, version);
  } else if (!deal_by_names(layer, weights, version) && !deal_in_order(layer, weights, version)) {
    const std::string fault =
        text("the {} weights that the file has for '{}' do not fit the layers inside it", weights.size(), layer.name);
    for_each_layer(layer, [&](Layer& inner) {
      if (!inner.network && (inner.is_unknown() || has_counted_weights(inner))) inner.fault = fault;
    });
  }
}

/// Within one list, a shared layer's weights stand once.
void fill_shared_layers(Layer& layer) {
  std::map<std::string, std::vector<const Layer*>> firsts;
  for_each_layer(layer, [&](Layer& shared) {
    if (shared.shared_id.empty()) return;
    const auto [first, is_new] = firsts.try_emplace(shared.shared_id);
    std::vector<const Layer*>& originals = first->second;
    size_t next = 0;
    for_each_layer(shared, [&, is_original = is_new](Layer& inner) {
      if (is_original) originals.push_back(&inner);
      if (!is_original && next < originals.size()) inner.weights = originals[next++]->weights;
    });
  });
}

}  // namespace

// Keras pairs the layers that have weights with the lists that are not empty, in order. Their names may differ, but are
// the better guide where they all agree.
void assign_groups(Network& network, const std::vector<WeightIndex::Group>& groups, const Version& version) {
  std::map<std::string, Layer*> by_name;
  for (Layer& layer : network.layers) by_name.emplace(layer.name, &layer);
  std::vector<const StoredWeights*> lists;
  std::vector<Layer*> owners;
  for (const auto& [name, weights] : groups) {
    if (weights.empty()) continue;
    lists.push_back(&weights);
    owners.push_back(by_name.contains(name) ? by_name[name] : nullptr);
  }
  const std::set<Layer*> named(owners.begin(), owners.end());
  const auto is_served = [&](Layer& layer) { return named.contains(&layer) || !has_counted_weights(layer); };
  if (named.contains(nullptr) || !std::ranges::all_of(network.layers, is_served)) {
    owners.clear();
    for (Layer& layer : network.layers) {
      if (has_counted_weights(layer) || (has_unknown(layer) && named.contains(&layer))) owners.push_back(&layer);
    }
  }
  require(owners.size() == lists.size(),
          "the weights are not of this architecture: they are for {} layers, and it has {} that take weights",
          lists.size(), owners.size());
  for (size_t i = 0; i < owners.size(); ++i) {
    deal(*owners[i], *lists[i], version);
    fill_shared_layers(*owners[i]);
  }
}

}  // namespace thaw::keras
