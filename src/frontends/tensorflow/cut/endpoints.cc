#include "frontends/tensorflow/cut/endpoints.h"

#include <algorithm>
#include <set>
#include <utility>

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

Signature choose_signature(const Source& source, const LoadOptions& options) {
  const auto& all = source.signatures;
  const auto found = all.find(options.signature.empty() ? "serving_default" : options.signature);
  if (found != all.end()) return found->second;
  require(options.signature.empty(), "there is no signature '{}'. The model has {}", options.signature,
          quoted_keys(all));
  if (all.size() == 1) return all.begin()->second;
  if (options.outputs.empty() && all.contains("default")) return all.at("default");  // A Hub module's.
  require(all.empty() || !options.outputs.empty(), "choose a signature: the model has {}", quoted_keys(all));
  return {};
}

class Resolver {
 public:
  explicit Resolver(const Source& source) : source_(source), index_(source.nodes) {}

  TensorName resolve(const std::string& name, const Keys& keys) const {
    const auto key = keys.find(name);
    require(key == keys.end() || !key->second.empty(), "'{}' is a sparse or composite tensor; name its parts", name);
    TensorName tensor = TensorName::parse(key != keys.end() ? key->second : name);
    if (!index_.find(tensor.node)) {
      std::vector<std::string_view> names;
      names.reserve(keys.size() + source_.nodes.size());
      for (const auto& entry : keys) names.push_back(entry.first);
      for (const SourceNode& node : source_.nodes) names.push_back(node.name);
      fail("there is no tensor '{}'. {}", name, nearest_names(tensor.node, names));
    }
    return tensor;
  }

 private:
  const Source& source_;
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

}  // namespace

bool is_input(const SourceNode& node) {
  return node.op == "Placeholder" || node.op == "PlaceholderV2" || node.op == "IteratorGetNext" ||
         node.op.starts_with("QueueDequeue");
}

Endpoints find_endpoints(const Source& source, const LoadOptions& options) {
  const Signature signature = choose_signature(source, options);
  const Resolver resolver(source);
  Endpoints endpoints;
  std::set<TensorName> fed;
  for (const std::string& name : or_keys(options.inputs, signature.inputs)) {
    const TensorName tensor = resolver.resolve(name, signature.inputs);
    const bool is_new = fed.insert(tensor).second;
    require(is_new || options.inputs.empty(), "the tensor '{}' is named as an input twice", tensor);
    if (is_new) endpoints.feeds.push_back({{name, tensor}, spellings_of(tensor, signature.inputs), true});
  }
  for (const SourceNode& node : source.nodes) {
    if (!is_input(node)) continue;
    const size_t ports = node.op.starts_with("Placeholder") ? 1 : declared_outputs(node, source).size();
    count_nodes(static_cast<int64_t>(ports));
    for (size_t port = 0; port < ports; ++port) {
      const TensorName tensor{node.name, port};
      const std::vector<std::string> spellings = spellings_of(tensor, signature.inputs);
      if (fed.insert(tensor).second) endpoints.feeds.push_back({{spellings[0], tensor}, spellings});
    }
  }
  for (const auto& entry : options.shapes) {
    require(fed.contains(resolver.resolve(entry.first, signature.inputs)),
            "a shape is given for '{}', which is no input", entry.first);
  }

  for (const std::string& name : or_keys(options.outputs, signature.outputs)) {
    endpoints.fetches.push_back({name, resolver.resolve(name, signature.outputs)});
  }
  if (endpoints.fetches.empty()) endpoints.fetches = likely_outputs(source);
  require(!endpoints.fetches.empty(), "the graph has no obvious output; name one");
  return endpoints;
}

Type feed_type(const Source& source, const SourceNode& producer, const Feed& feed, const LoadOptions& options) {
  const std::vector<OpOutput> outputs = declared_outputs(producer, source);
  const bool is_declared = outputs.empty() || !outputs[0].name.empty();
  require(!is_declared || feed.tensor.port < outputs.size(), "node '{}' has no output {}", producer.name,
          feed.tensor.port);
  const DType dtype = decode_dtype(outputs[std::min(feed.tensor.port, outputs.size() - 1)].type.number);
  for (const std::string& spelling : feed.spellings) {
    if (const auto given = options.shapes.find(spelling); given != options.shapes.end())
      return Type::of(dtype, given->second);
  }
  PartialShape shape = producer.op.starts_with("Placeholder") ? producer.attrs->shape("shape") : std::nullopt;
  // Until version 22 a placeholder could not be a scalar, and an empty shape meant any.
  constexpr int kFirstWithScalars = 22;
  if (producer.op == "Placeholder" && source.producer < kFirstWithScalars && shape && shape->empty()) shape.reset();
  return Type::of(dtype, shape);
}

}  // namespace thaw::tf
