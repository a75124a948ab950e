#include "frontends/keras/model/parse.h"

#include <charconv>

#include "core/spending.h"
#include "frontends/keras/model/assign_weights.h"
#include "frontends/keras/model/calls.h"
#include "frontends/keras/model/keras1.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

/// Whether any object in the value has one of these keys.
bool mentions(const Json& value, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&](std::string_view key) { return value.has(key); }) ||
         std::ranges::any_of(value.items, [&](const Json& item) { return mentions(item, keys); });
}

/// The dialect tells the generation more surely than the stated version, which may be that of separate weights.
Version version_of(const Container& container) {
  constexpr int kNewest = 999;
  Version version{container.keras_version};
  const char* next = version.text.data();
  const char* end = next + version.text.size();
  for (int* number : {&version.generation, &version.release, &version.patch})
    next = std::min(std::from_chars(next, end, *number).ptr + 1, end);
  const Json& config = container.architecture;
  // The JSON of Keras 3 has no version. Its input layers have had the key "optional" since 3.13.
  if (version.generation != 3 && mentions(config, {"batch_shape", "keras_history"}))
    return {"", 3, mentions(config, {"optional"}) ? kNewest : 12};
  if (version.generation != 1 && mentions(config, {"W_regularizer", "nb_filter", "inner_activation"}) &&
      !mentions(config, {"kernel_initializer"})) {
    return {"", 1};
  }
  return version.generation >= 1 && version.generation <= 3 ? version : Version{"", 2, kNewest};
}

/// Keras 1 did not name its backend, but only TensorFlow's variables end in ":0".
bool is_from_theano(const Container& container, const Version& version) {
  if (!container.backend.empty() || version.generation > 1) return container.backend == "theano";
  return std::ranges::none_of(container.weights->groups, [](const WeightIndex::Group& group) {
    return !group.weights.empty() && group.weights[0].name.ends_with(":0");
  });
}

/// The newer formats say where a class comes from, so that a user's own Attention is not taken for Keras's.
bool is_users_class(const Json& entry) {
  if (!entry.has("module")) return false;
  const std::string package = entry["module"].text.substr(0, entry["module"].text.find('.'));
  return package != "keras" && package != "tf_keras" && package != "tensorflow" && package != "keras_core";
}

std::string op_of(const Json& entry, const Version& version) {
  const std::string& class_name = entry["class_name"].text;
  const Json& config = entry["config"];
  if (class_name == "TFOpLambda" || class_name == "SlicingOpLambda") return "tf." + config["function"].text;
  if (class_name == "TensorFlowOpLayer") return "tf.raw_ops." + config["node_def"]["op"].text;
  const std::string operation = "keras.ops." + class_name;
  const bool is_operation = entry.has("module")
                                ? entry["module"].text.find(".ops") != std::string::npos && !is_users_class(entry)
                                : version.generation == 3 && !config.has("trainable") && find_definition(operation);
  return is_operation ? operation : class_name;
}

/// The config of the input that a Sequential makes for itself where its first layer is no InputLayer.
Json implied_input(const Layer& first, const Json& built_shape) {
  if (first.network && !first.network->inputs.empty()) {
    const Network& inner = *first.network;
    Json config = inner.layers[inner.calls[inner.inputs[0].port.call].layer].config;
    if (!config["batch_input_shape"].is_null() || !config["batch_shape"].is_null()) return config;
  }
  Json config;
  const Json& own_shape = first.config["batch_input_shape"];
  config.set("batch_input_shape", own_shape.is_list() ? own_shape : built_shape);
  const bool takes_text = first.op == "TextVectorization" || first.op == "StringLookup";
  const Json& dtype = first.config[first.config.has("input_dtype") ? "input_dtype" : "dtype"];
  if (takes_text || !dtype.is_object()) config.set("dtype", takes_text ? Json::of_string("string") : dtype);
  return config;
}

class Parser {
 public:
  explicit Parser(const Source& source) : version_(source.version), upgrade_(source.is_from_theano) {}

  /// Takes the config out of the entry, and leaves its inbound nodes.
  Layer parse_layer(Json& entry) {
    const Nesting nesting;
    count_nodes(1);
    require(entry["class_name"].is_string() && (entry["config"].is_object() || entry["config"].is_list()),
            "the architecture has {} where a layer should be", entry);
    upgrade_(entry, version_);
    Layer layer{entry["name"].text, entry["class_name"].text, op_of(entry, version_)};
    layer.config = entry.take("config");
    if (layer.name.empty()) layer.name = layer.config["name"].text;
    layer.id = ++layer_count_;
    if (layer.name.empty()) layer.name = text("{}_{}", snake_case(layer.class_name), layer.id);
    if (entry.has("shared_object_id")) layer.shared_id = to_json_text(entry["shared_object_id"]);
    if (is_users_class(entry)) return layer;

    if (layer.op == "Sequential" || layer.op == "Pipeline") {
      layer.network = parse_sequential(layer.config, entry["build_config"]["input_shape"]);
    } else if (layer.op == "Functional" || layer.op == "Model") {
      if (layer.config.has("input_layers")) layer.network = parse_functional(layer.config);
    } else {
      layer.definition = find_definition(layer.op);
      if (layer.definition) add_parts(layer);
    }
    return layer;
  }

 private:
  void add_part(Layer& owner, Json entry, std::string role) {
    owner.parts.push_back(parse_layer(entry));
    owner.parts.back().role = std::move(role);
  }

  void add_directions(Layer& layer) {
    require(!std::exchange(is_in_bidirectional_, true), "a Bidirectional lies inside another");
    Json backward = layer.config.take("backward_layer");
    if (backward.is_null()) {
      backward = layer.config["layer"];
      Json config = backward.take("config");
      config.set("go_backwards", Json::of_bool(!config["go_backwards"].as_bool()));
      backward.set("config", std::move(config));
    }
    add_part(layer, layer.config.take("layer"), "forward_layer");
    add_part(layer, std::move(backward), "backward_layer");
    for (Layer& part : layer.parts) part.shared_id.clear();  // Each direction is a copy.
    is_in_bidirectional_ = false;
  }

  void add_parts(Layer& layer) {
    if (layer.op == "Bidirectional") add_directions(layer);
    for (const char* role : {"layer", "cell", "activation", "recurrent_activation"}) {
      // A function has only its name as its config.
      const Json& config = layer.config[role]["config"];
      if (config.is_object() || config.is_list()) add_part(layer, layer.config.take(role), role);
    }
    if (layer.op != "StackedRNNCells") return;
    Json cells = layer.config.take("cells");
    for (Json& cell : cells.items) add_part(layer, std::move(cell), "cells");
  }

  static Port add_call(Network& network, Layer layer, const std::vector<Port>& reads) {
    network.calls.push_back({network.layers.size(), 0, Arguments::of_tensors(reads.size()), reads});
    network.layers.push_back(std::move(layer));
    const Port port{network.calls.size() - 1};
    if (network.layers.back().is_input()) network.inputs.push_back({port});
    return port;
  }

  /// Adds the layers of a Sequential, and returns its result.
  Port add_chain(Network& network, Json& config, const Json& built_shape) {
    const Nesting nesting;
    Json entries = config.is_list() ? std::exchange(config, {}) : config.take("layers");
    require(!entries.as_list().empty(), "a Sequential has no layers");
    const Json& shape = config["build_input_shape"].is_list() ? config["build_input_shape"] : built_shape;
    std::vector<Port> last;
    for (Json& entry : entries.items) {
      Layer layer = parse_layer(entry);
      if (last.empty() && layer.op == "Merge") {
        // In Keras 1, other Sequentials may lead into the first layer.
        Json branches = layer.config.take("layers");
        for (Json& branch : branches.items) {
          Json chain = branch["class_name"].is("Sequential") ? branch.take("config") : Json::of_list({branch});
          last.push_back(add_chain(network, chain, {}));
        }
      } else if (last.empty() && !layer.is_input()) {
        Layer input{layer.name + "_input", "InputLayer", "InputLayer", find_definition("InputLayer"),
                    implied_input(layer, shape)};
        last = {add_call(network, std::move(input), {})};
      }
      require(last.empty() == layer.is_input(), "the layer '{}' is out of place in its Sequential", layer.name);
      if (last.size() == 1) declare_input(entry, network.calls[last[0].call], 0);
      last = {add_call(network, std::move(layer), last)};
    }
    return last[0];
  }

  std::unique_ptr<Network> parse_sequential(Json& config, const Json& built_shape) {
    auto network = std::make_unique<Network>();
    const Port last = add_chain(*network, config, built_shape);
    const Network* inner = network->layers.back().network.get();
    for (size_t i = 0; i < (inner ? inner->outputs.size() : 1); ++i) network->outputs.push_back({{last.call, i}});
    return network;
  }

  std::unique_ptr<Network> parse_functional(Json& config) {
    auto network = std::make_unique<Network>();
    Json entries = config.take("layers");
    for (Json& entry : entries.items) network->layers.push_back(parse_layer(entry));
    connect_layers(*network, entries.as_list(), config, version_);
    return network;
  }

  const Version& version_;
  Keras1Upgrade upgrade_;
  int64_t layer_count_ = 0;
  bool is_in_bidirectional_ = false;
};

/// get_config() gives what to_json() has under "config".
Json as_entry(Json architecture) {
  if (architecture.has("class_name")) return architecture;
  Json entry;
  entry.set("class_name", Json::of_string(architecture.has("input_layers") ? "Functional" : "Sequential"));
  entry.set("config", std::move(architecture));
  return entry;
}

}  // namespace

Source parse_source(Container container) {
  Source source{container.format, version_of(container)};
  source.is_from_theano = is_from_theano(container, source.version);
  source.asset = container.weights->asset;
  Json entry = as_entry(std::move(container.architecture));
  source.model = Parser(source).parse_layer(entry);
  require(source.model.network != nullptr, ErrorKind::Unsupported,
          "the model is of the custom class '{}', whose Python code is not in the file. Where that code is, write a "
          "SavedModel with model.export(FOLDER), which thaw runs.",
          source.model.class_name);
  if (container.weights->folders.empty()) {
    assign_groups(*source.model.network, container.weights->groups, source.version);
  } else {
    assign_folders(source.model, container.weights->folders, source.version);
  }
  return source;
}

}  // namespace thaw::keras
