#include "frontends/tensorflow/cut/endpoints.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/concerning.h"
#include "core/nearest.h"
#include "core/spending.h"
#include "frontends/tensorflow/formats/op_registry.h"

namespace thaw::tf {
namespace {

using Keys = std::map<std::string, std::string>;

template <class Map>
std::string quoted_keys(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(text("'{}'", entry.first));
  return keys.empty() ? "none" : join(keys, ", ");
}

Signature choose_signature(const Source& source, const LoadOptions& options, bool names_results) {
  const auto& all = source.signatures;
  const auto found = all.find(options.signature.empty() ? "serving_default" : options.signature);
  if (found != all.end()) return found->second;
  require(options.signature.empty(), "there is no signature '{}'. The model has {}", options.signature,
          quoted_keys(all));
  if (all.size() == 1) return all.begin()->second;
  if (!names_results && all.contains("default")) return all.at("default");  // A Hub module's.
  require(all.empty() || names_results, "choose a signature: the model has {}", quoted_keys(all));
  return {};
}

/// TensorFlow 1's control flow does not last beyond its recovery.
bool is_switch_or_merge(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  return op == "Switch" || op == "Merge" || op == "Enter" || op == "Exit" || op == "NextIteration" || op == "LoopCond";
}

class Resolver {
 public:
  Resolver(const Source& source, const CallTree& calls) : source_(source), calls_(calls), index_(source.nodes) {}

  Endpoint resolve(const std::string& name, const Keys& keys) const {
    const auto key = keys.find(name);
    const TensorName tensor = TensorName::parse(key != keys.end() ? key->second : name);
    if (const SourceNode* node = index_.find(tensor.node)) return {name, tensor, 0, node};

    const std::vector<CallTree::Place> places = calls_.find(tensor.node);
    if (const Keys parts(keys.lower_bound(name + "."), keys.lower_bound(name + "/")); places.empty() && !parts.empty())
      fail("'{}' is a sparse or composite tensor. Name its parts: {}", name, quoted_keys(parts));
    if (places.empty()) fail("there is no tensor '{}'. {}", name, nearest_names(tensor.node, all_names(keys)));
    if (places.size() > 1) {
      fail("{} nodes inside functions are called '{}'. Name one, such as '{}' or '{}'", places.size(), tensor.node,
           printed(places[0]), printed(places[1]));
    }
    const auto [site, node] = places[0];
    require(!is_switch_or_merge(node->op), ErrorKind::Unsupported,
            "'{}' is a {} inside a function. Name a tensor before or after it", name, node->op);
    return {name, {node->name, tensor.port}, site, node};
  }

  /// A tensor in a branch or a loop may have no value, or many, so TensorFlow fetches none either.
  Endpoint resolve_result(const std::string& name, const Keys& keys) const {
    Endpoint endpoint = resolve(name, keys);
    if (const std::optional<size_t> region = calls_.site(endpoint.site).outermost_region) {
      const CallTree::CallSite& site = calls_.site(*region);
      fail("'{}' lies in a branch or a loop, and cannot be fetched. Fetch a result of '{}' ({})", name,
           printed({site.parent, site.caller}), site.caller->op);
    }
    return endpoint;
  }

 private:
  const std::string& printed(const CallTree::Place& place) const {
    return calls_.printed_name(place.site, place.node->name);
  }

  std::vector<std::string_view> all_names(const Keys& keys) const {
    std::vector<std::string_view> names;
    for (const auto& entry : keys) names.push_back(entry.first);
    for (const SourceNode& node : source_.nodes) names.push_back(node.name);
    std::ranges::copy(calls_.printed_names(), std::back_inserter(names));
    return names;
  }

  const Source& source_;
  const CallTree& calls_;
  NodeIndex index_;
};

std::vector<std::string> spellings_of(const TensorName& tensor, const Keys& keys) {
  std::vector<std::string> spellings;
  for (const auto& [key, name] : keys) {
    if (TensorName::parse(name) == tensor) spellings.push_back(key);
  }
  if (tensor.port == 0 && !keys.contains(tensor.node)) spellings.push_back(tensor.node);
  spellings.push_back(to_string(tensor));
  return spellings;
}

std::vector<std::string> or_keys(std::vector<std::string> names, const Keys& keys) {
  if (!names.empty()) return names;
  for (const auto& entry : keys) names.push_back(entry.first);
  return names;
}

Feed feed_of(const Endpoint& endpoint, const CallTree& calls, const Keys& keys) {
  if (endpoint.site == 0) return {endpoint, spellings_of(endpoint.tensor, keys)};
  const TensorName printed{calls.printed_name(endpoint.site, endpoint.tensor.node), endpoint.tensor.port};
  Feed feed{endpoint, spellings_of(printed, {})};
  feed.spellings.push_back(endpoint.name);
  return feed;
}

void add_feeds(const Source& source, const LoadOptions& options, const Keys& keys, const Resolver& resolver,
               Endpoints& endpoints) {
  std::map<std::pair<size_t, TensorName>, size_t> fed;
  const auto add = [&](const Endpoint& endpoint, bool is_named) {
    if (!fed.try_emplace({endpoint.site, endpoint.tensor}, endpoints.feeds.size()).second) return false;
    Feed& feed = endpoints.feeds.emplace_back(feed_of(endpoint, endpoints.calls, keys));
    feed.is_named = is_named;
    if (!is_named) feed.name = feed.spellings[0];
    return true;
  };
  for (const std::string& name : or_keys(options.inputs, keys)) {
    const Endpoint endpoint = resolver.resolve(name, keys);
    require(add(endpoint, true) || options.inputs.empty(), "the tensor '{}' is named as an input twice",
            endpoint.tensor);
  }
  for (const SourceNode& node : source.nodes) {
    if (!is_input(node)) continue;
    const size_t ports = node.op.starts_with("Placeholder") ? 1 : declared_outputs(node, source).size();
    count_nodes(static_cast<int64_t>(ports));
    for (size_t port = 0; port < ports; ++port) add({"", {node.name, port}, 0, &node}, false);
  }
  for (const auto& [name, shape] : options.shapes) {
    const Endpoint endpoint = resolver.resolve(name, keys);
    const auto feed = fed.find({endpoint.site, endpoint.tensor});
    require(feed != fed.end(), "a shape is given for '{}', which is no input", name);
    endpoints.feeds[feed->second].shape = shape;
  }
}

Endpoints resolve_endpoints(const Source& source, const LoadOptions& options, const std::vector<std::string>& targets) {
  const Signature signature = choose_signature(source, options, !options.outputs.empty() || !targets.empty());
  std::vector<std::string> signature_outputs;
  signature_outputs.reserve(signature.outputs.size());
  for (const auto& entry : signature.outputs) signature_outputs.push_back(entry.second);
  if (!signature_outputs.empty()) {
    // They may lie in the calls of another signature.
    for (const auto& names : {options.outputs, targets})
      signature_outputs.insert(signature_outputs.end(), names.begin(), names.end());
  }
  Endpoints endpoints{CallTree(source, signature_outputs, options.limits)};
  const Resolver resolver(source, endpoints.calls);
  add_feeds(source, options, signature.inputs, resolver, endpoints);

  for (const std::string& name : targets) endpoints.targets.push_back(resolver.resolve_result(name, {}));
  for (const std::string& name : targets.empty() ? or_keys(options.outputs, signature.outputs) : options.outputs)
    endpoints.fetches.push_back(resolver.resolve_result(name, signature.outputs));
  if (!endpoints.fetches.empty() || !targets.empty()) return endpoints;
  const bool is_of_objects = !source.load_info.object_graph.objects.empty();
  require(!is_of_objects || source.signatures.empty(), "this signature has no outputs. The model has {}",
          quoted_keys(source.signatures));
  require(!is_of_objects,
          "this SavedModel has no signature, so nothing in it says how to call it. Save it again with one, as in "
          "tf.saved_model.save(model, path, signatures=model.__call__.get_concrete_function(SPEC))");
  endpoints.fetches = likely_outputs(source);
  require(!endpoints.fetches.empty(), "the graph has no obvious output; name one");
  return endpoints;
}

}  // namespace

bool is_input(const SourceNode& node) {
  return node.op == "Placeholder" || node.op == "PlaceholderV2" || node.op == "IteratorGetNext" ||
         node.op.starts_with("QueueDequeue");
}

Endpoints find_endpoints(const Source& source, const LoadOptions& options, const std::vector<std::string>& targets) {
  return blaming(ErrorKind::BadInput, [&] { return resolve_endpoints(source, options, targets); });
}

Type feed_type(const Source& source, const Feed& feed) {
  const SourceNode& producer = *feed.node;
  const std::vector<OpOutput> outputs = declared_outputs(producer, source);
  const bool is_declared = outputs.empty() || !outputs[0].name.empty();
  require(!is_declared || feed.tensor.port < outputs.size(), "node '{}' has no output {}", producer.name,
          feed.tensor.port);
  const DType dtype = decode_dtype(outputs[std::min(feed.tensor.port, outputs.size() - 1)].type.number);
  if (feed.shape) return Type::of(dtype, feed.shape);
  PartialShape shape = producer.op.starts_with("Placeholder") ? producer.attrs->shape("shape") : std::nullopt;
  // Until version 22 a placeholder could not be a scalar, and an empty shape meant any.
  constexpr int kFirstWithScalars = 22;
  if (producer.op == "Placeholder" && source.producer < kFirstWithScalars && shape && shape->empty()) shape.reset();
  return Type::of(dtype, shape);
}

}  // namespace thaw::tf
