// The inbound nodes of a functional model, in the dialects of Keras 2 and Keras 3.
#include "frontends/keras/model/calls.h"

#include <numeric>
#include <queue>
#include <set>

#include "core/spending.h"

namespace thaw::keras {
namespace {

/// A tensor as the config names it: a layer, one of its calls, and one of that call's results.
struct Reference {
  size_t layer = 0;
  int64_t call = 0;
  size_t output = 0;
  std::optional<Type> type;
  /// Of an end of the model.
  std::string key;
};

bool is_triple(const Json& value) {
  return value.is_list() && value.items.size() >= 3 && value.items[0].is_string() && value.items[1].is_number();
}

/// An attribute of a TensorFlow op, from the JSON form of its protobuf message.
Json plain_attribute(const Json& attribute) {
  if (attribute.has("list")) return attribute["list"].items.empty() ? Json() : plain_attribute(attribute["list"]);
  if (attribute.items.size() != 1) return attribute;
  Json value = attribute.items[0];
  const auto unquote = [](Json& number) { number = number.is_string() ? parse_json(number.text) : number; };
  if (attribute.has("i")) {
    unquote(value);
    std::ranges::for_each(value.items, unquote);
  }
  // Strings are in base 64. These are the ones that supported ops have.
  static const std::map<std::string, std::string> kWords{
      {"TkhXQw==", "NHWC"}, {"TkNIVw==", "NCHW"}, {"UkVGTEVDVA==", "REFLECT"}, {"U1lNTUVUUklD", "SYMMETRIC"}};
  if (attribute.has("s") && kWords.contains(value.text)) value.text = kWords.at(value.text);
  return value;
}

/// A TensorFlowOpLayer has some of its op's inputs as constants in its config, and its tensors fill the other places.
Arguments raw_arguments(const Json& config, size_t tensors) {
  Arguments arguments;
  size_t next = 0;
  for (size_t place = 0; place < tensors + config["constants"].items.size(); ++place) {
    const Json& constant = config["constants"][std::to_string(place)];
    require(!constant.is_null() || next < tensors, "a TensorFlowOpLayer lacks an input");
    arguments.positional.items.push_back(constant.is_null() ? Json::of_tensor(next++) : constant);
  }
  const Json& attributes = config["node_def"]["attr"];
  for (size_t i = 0; i < attributes.keys.size(); ++i) {
    const std::string& key = attributes.keys[i];
    const bool follows_from_inputs = key.starts_with('T') || key.starts_with('_') || key == "N" || key == "Index" ||
                                     key == "SrcT" || key == "index_type";
    if (!follows_from_inputs) arguments.keywords.set(key, plain_attribute(attributes.items[i]));
  }
  return arguments;
}

class Connector {
 public:
  Connector(Network& network, const Version& version) : network_(network), version_(version) {
    for (const Layer& layer : network.layers)
      require(places_.emplace(layer.name, places_.size()).second, "two layers are called '{}'", layer.name);
  }

  void connect(const std::vector<Json>& entries, const Json& config) {
    for (size_t layer = 0; layer < entries.size(); ++layer) add_calls(layer, entries[layer]["inbound_nodes"]);
    first_calls_.push_back(calls_.size());
    std::vector<Reference> inputs;
    std::vector<Reference> outputs;
    add_ends(config["input_layers"], "", inputs);
    add_ends(config["output_layers"], "", outputs);
    require(!outputs.empty(), "a model has no outputs");

    for (size_t i = 0; i < calls_.size(); ++i) {
      for (const Reference& reference : references_[i]) {
        const Port port = calls_[i].reads.emplace_back(resolve(reference, false));
        if (reference.type) calls_[port.call].declared.emplace(port.output, *reference.type);
        if (references_[i].size() == 1) declare_input(entries[calls_[i].layer], calls_[port.call], port.output);
      }
    }
    const std::vector<size_t> places = sort_calls();
    const auto end_of = [&](const Reference& reference) {
      const Port port = resolve(reference, true);
      return End{{places[port.call], port.output}, reference.key};
    };
    std::ranges::transform(inputs, std::back_inserter(network_.inputs), end_of);
    std::ranges::transform(outputs, std::back_inserter(network_.outputs), end_of);
  }

 private:
  Reference reference_of(const Json& triple) {
    require(is_triple(triple) && places_.contains(triple.items[0].text), "the architecture reads {}, which is no layer",
            triple);
    Reference reference{places_.at(triple.items[0].text), triple.items[1].as_integer(),
                        static_cast<size_t>(triple.items[2].as_integer())};
    require(reference.call >= 0 && triple.items[2].as_integer() >= 0, "{} is no tensor", triple);
    if (reference.call == 0) read_at_zero_.insert(reference.layer);
    return reference;
  }

  Json add_read(Reference reference) {
    references_.back().push_back(std::move(reference));
    return Json::of_tensor(references_.back().size() - 1);
  }

  /// The value, with its tensors found.
  Json with_tensors(Json value) {
    if (value["class_name"].is("__keras_tensor__")) {
      const Json& tensor = value["config"];
      Reference reference = reference_of(tensor["keras_history"]);
      if (const auto dtype = dtype_named(tensor["dtype"]); dtype && tensor["shape"].is_list())
        reference.type = Type::of(*dtype, tensor["shape"].as_shape());
      return add_read(std::move(reference));
    }
    if (is_triple(value) && places_.contains(value.items[0].text)) return add_read(reference_of(value));
    for (Json& item : value.items) item = with_tensors(std::move(item));
    return value;
  }

  /// Keras 2 writes only the first argument in place. Each tensor in it carries all the others, by keyword.
  Json first_argument(const Json& node, const Json*& keywords) {
    if (!is_triple(node)) {
      require(node.is_list() || node.is_object(), "{} is no tensor", node);
      Json structure{.kind = node.kind, .keys = node.keys};
      for (const Json& item : node.items) structure.items.push_back(first_argument(item, keywords));
      return structure;
    }
    if (node.items.size() > 3) keywords = &node.items[3];
    if (!node.items[0].is("_CONSTANT_VALUE")) return add_read(reference_of(node));
    Json constant = node.items[2];
    if (constant.is_list() && constant.text.empty()) constant.text = "array";
    return constant;
  }

  void add_calls(size_t layer, const Json& nodes) {
    first_calls_.push_back(calls_.size());
    const bool is_input = network_.layers[layer].is_input();
    for (size_t number = 0; number < (is_input ? 1 : nodes.items.size()); ++number) {
      count_nodes(1);
      references_.emplace_back();
      Arguments& arguments = calls_.emplace_back(Call{layer, number}).arguments;
      if (is_input) continue;
      const Json& node = nodes.items[number];
      if (node.has("args") && node.has("kwargs")) {
        arguments = {with_tensors(node["args"]), with_tensors(node["kwargs"])};
        continue;
      }
      const Json* keywords = nullptr;
      arguments.positional.items.push_back(first_argument(node, keywords));
      if (keywords) arguments.keywords = with_tensors(*keywords);
      if (network_.layers[layer].class_name == "TensorFlowOpLayer") {
        // Each call gets a copy of the constants.
        if (number > 0) count_nodes(std::ssize(to_json_text(network_.layers[layer].config)) / 16);
        arguments = raw_arguments(network_.layers[layer].config, references_.back().size());
      }
    }
  }

  /// A dictionary is flattened in the order of its keys.
  void add_ends(const Json& value, const std::string& key, std::vector<Reference>& ends) {
    if (is_triple(value)) {
      ends.push_back(reference_of(value));
      ends.back().key = key;
      return;
    }
    std::vector<size_t> order(value.items.size());
    std::iota(order.begin(), order.end(), 0);
    if (value.is_object()) std::ranges::sort(order, {}, [&](size_t i) { return value.keys[i]; });
    for (const size_t i : order) add_ends(value.items[i], value.is_object() ? value.keys[i] : "", ends);
  }

  /// A nested model's calls may count from 1, since it has made one itself: in Keras 2 always, unless it is a
  /// Sequential that was built late, and in Keras 3 only where the outer model lists its outputs.
  Port resolve(const Reference& reference, bool is_end) const {
    const Layer& layer = network_.layers[reference.layer];
    const size_t first = first_calls_[reference.layer];
    const size_t count = first_calls_[reference.layer + 1] - first;
    const bool counts_from_one = version_.generation < 3 ? layer.network && !read_at_zero_.contains(reference.layer)
                                                         : is_end && layer.op == "Functional";
    const size_t number = count == 1 ? 0 : reference.call - (counts_from_one ? 1 : 0);
    require(number < count, "the architecture reads call {} of '{}', which it does not have", reference.call,
            layer.name);
    return {first + number, reference.output};
  }

  /// Moves the calls into the network, as early in the config's order as they can run. Returns their new places.
  std::vector<size_t> sort_calls() {
    std::vector<size_t> waiting(calls_.size());
    std::vector<std::vector<size_t>> readers(calls_.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < calls_.size(); ++i) {
      waiting[i] = calls_[i].reads.size();
      for (const Port& port : calls_[i].reads) readers[port.call].push_back(i);
      if (waiting[i] == 0) ready.push(i);
    }
    std::vector<size_t> places(calls_.size());
    while (!ready.empty()) {
      const size_t next = ready.top();
      ready.pop();
      places[next] = network_.calls.size();
      for (Port& port : calls_[next].reads) port.call = places[port.call];
      network_.calls.push_back(std::move(calls_[next]));
      for (const size_t reader : readers[next]) {
        if (--waiting[reader] == 0) ready.push(reader);
      }
    }
    require(network_.calls.size() == calls_.size(), "the layers read each other in a circle");
    return places;
  }

  Network& network_;
  const Version& version_;
  std::map<std::string, size_t> places_;
  std::set<size_t> read_at_zero_;
  /// Layer by layer, each with what it reads.
  std::vector<Call> calls_;
  std::vector<std::vector<Reference>> references_;
  std::vector<size_t> first_calls_;
};

}  // namespace

void connect_layers(Network& network, const std::vector<Json>& entries, const Json& config, const Version& version) {
  Connector(network, version).connect(entries, config);
}

void declare_input(const Json& entry, Call& producer, size_t output) {
  const Json& shape = entry["build_config"]["input_shape"];
  const auto is_size = [](const Json& size) { return size.is_null() || size.is_number(); };
  // The layer may have been built for other sizes than it is called with.
  if (shape.is_list() && !shape.items.empty() && std::ranges::all_of(shape.items, is_size))
    producer.declared.emplace(output, Type::of(DType::Float32, Shape(shape.as_shape().size(), -1)));
}

}  // namespace thaw::keras
