#include "frontends/keras/model/parse.h"

#include "core/spending.h"
#include "frontends/keras/model/assign_weights.h"
#include "frontends/keras/model/calls.h"
#include "frontends/keras/model/keras1.h"
#include "frontends/keras/model/origin.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

std::string op_of(const Json& entry, const Version& version) {
  const std::string& class_name = entry["class_name"].text;
  const Json& config = entry["config"];
  if (class_name == "TFOpLambda" || class_name == "SlicingOpLambda") return "tf." + config["function"].text;
  if (class_name == "TensorFlowOpLayer") return "tf.raw_ops." + config["node_def"]["op"].text;
  const std::string operation = "keras.ops." + class_name;
  const bool is_operation =
      entry.has("module") ? entry["module"].text.find(".ops") != std::string::npos && !is_users_class(entry, version)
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

/// Of a recurrent layer or a cell.
size_t state_count(const Layer& layer) {
  if (layer.op.find("LSTM") != std::string::npos) return 2;
  if (layer.op != "RNN" && layer.op != "StackedRNNCells") return 1;
  size_t count = 0;
  for (const Layer& cell : layer.parts) count += state_count(cell);
  return count;
}

/// A Sequential hands all of a layer's results on, and does not say how many they are.
size_t result_count(const Layer& layer) {
  if (layer.network) return layer.network->outputs.size();
  if (layer.is_unknown()) return 1;
  if (const Layer* forward = layer.part("forward_layer"))
    return 2 * result_count(*forward) - (layer.config["merge_mode"].is_null() ? 0 : 1);
  return 1 + (layer.config["return_state"].as_bool() ? state_count(layer) : 0);
}

bool mentions_name(const Json& value, const std::string& name) {
  return std::ranges::any_of(leaves_of(value), [&](const Json* leaf) { return leaf->is(name); });
}

/// tf.keras lets a model call an InputLayer, as happens where all layers of one model are applied in another.
Layer as_identity(Layer input) {
  input.op = "Identity";
  input.definition = find_definition(input.op);
  input.config = {};
  return input;
}

Layer input_layer(std::string name, Json config) {
  return {std::move(name), "InputLayer", "InputLayer", find_definition("InputLayer"), std::move(config)};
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
    const bool is_users = is_users_class(entry, version_);
    layer.config = entry.take("config");
    if (layer.name.empty()) layer.name = layer.config["name"].text;
    layer.id = ++layer_count_;
    if (layer.name.empty()) layer.name = text("{}_{}", snake_case(layer.class_name), layer.id);
    if (entry.has("shared_object_id")) layer.shared_id = to_json_text(entry["shared_object_id"]);
    if (is_users) return layer;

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

  static std::vector<Port> add_call(Network& network, Layer layer, const std::vector<Port>& reads) {
    std::vector<Port> results(result_count(layer));
    count_nodes(std::ssize(results));
    for (size_t i = 0; i < results.size(); ++i) results[i] = {network.calls.size(), i};
    if (layer.is_input()) network.inputs.push_back({results[0]});
    network.calls.push_back({network.layers.size(), 0, Arguments::of_tensors(reads.size()), reads});
    network.layers.push_back(std::move(layer));
    return results;
  }

  /// Adds the layers of a Sequential, and returns its results.
  std::vector<Port> add_chain(Network& network, Json& config, const Json& built_shape) {
    const Nesting nesting;
    Json entries = config.is_list() ? std::exchange(config, {}) : config.take("layers");
    if (entries.as_list().empty()) return add_call(network, input_layer("input", {}), {});
    const Json& shape = config["build_input_shape"].is_list() ? config["build_input_shape"] : built_shape;
    std::vector<Port> last;
    for (Json& entry : entries.items) {
      Layer layer = parse_layer(entry);
      if (last.empty() && layer.op == "Merge") {
        // In Keras 1, other Sequentials may lead into the first layer.
        Json branches = layer.config.take("layers");
        for (Json& branch : branches.items) {
          Json chain = branch["class_name"].is("Sequential") ? branch.take("config") : Json::of_list({branch});
          std::ranges::copy(add_chain(network, chain, {}), std::back_inserter(last));
        }
      } else if (last.empty() && !layer.is_input()) {
        last = add_call(network, input_layer(layer.name + "_input", implied_input(layer, shape)), {});
      } else if (!last.empty() && layer.is_input()) {
        layer = as_identity(std::move(layer));
      }
      require(last.empty() == layer.is_input(), "the layer '{}' is out of place in its Sequential", layer.name);
      if (last.size() == 1) declare_input(entry, network.calls[last[0].call], last[0].output);
      last = add_call(network, std::move(layer), last);
      require(!last.empty(), "a model in a Sequential has no outputs");
    }
    return last;
  }

  std::unique_ptr<Network> parse_sequential(Json& config, const Json& built_shape) {
    auto network = std::make_unique<Network>();
    for (const Port& port : add_chain(*network, config, built_shape)) network->outputs.push_back({port});
    return network;
  }

  std::unique_ptr<Network> parse_functional(Json& config) {
    auto network = std::make_unique<Network>();
    Json entries = config.take("layers");
    for (Json& entry : entries.items) {
      Layer layer = parse_layer(entry);
      const bool is_called = layer.is_input() && !entry["inbound_nodes"].items.empty() && version_.generation == 2;
      network->layers.push_back(is_called && !mentions_name(config["input_layers"], layer.name)
                                    ? as_identity(std::move(layer))
                                    : std::move(layer));
    }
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
