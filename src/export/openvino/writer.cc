#include "export/openvino/writer.h"

#include <array>
#include <utility>

#include "export/least_sizes.h"
#include "ops/control.h"
#include "ops/elementwise.h"
#include "ops/rules.h"

namespace thaw::exporting {
namespace openvino {
namespace {

struct TypeNames {
  const char* element_type;
  const char* precision;
};

TypeNames type_names_of(DType dtype) {
  constexpr std::array<TypeNames, 13> kNames{{{"f32", "FP32"},
                                              {"f64", "FP64"},
                                              {"f16", "FP16"},
                                              {"bf16", "BF16"},
                                              {"i8", "I8"},
                                              {"i16", "I16"},
                                              {"i32", "I32"},
                                              {"i64", "I64"},
                                              {"u8", "U8"},
                                              {"u16", "U16"},
                                              {"u32", "U32"},
                                              {"u64", "U64"},
                                              {"boolean", "BOOL"}}};
  return kNames.at(static_cast<size_t>(dtype));
}

pugi::xml_node add_element(pugi::xml_node parent, const char* name, const Attributes& attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const Attribute& attribute : attributes) element.append_attribute(attribute.name) = attribute.value.c_str();
  return element;
}

void map_port(pugi::xml_node map, const char* direction, size_t port, int layer) {
  add_element(map, direction, {{"external_port_id", port}, {"internal_layer_id", layer}});
}

/// Adds a name by which the tensor can be fed or fetched.
void add_name(const Port& port, const std::string& name) {
  pugi::xml_node element = port.element;
  if (element.attribute("names").empty()) element.append_attribute("names");
  std::string names = element.attribute("names").value();
  require(!names.ends_with('\\'), "OpenVINO IR cannot give a tensor another name after '{}'", names);
  if (!names.empty()) names += ',';
  for (const char letter : name) names += letter == ',' ? "\\," : std::string(1, letter);
  element.attribute("names") = names.c_str();
}

/// As in "-1,7..,7..,3".
std::string declared_shape(const Type& input, const Graph& graph) {
  const Shape shape = *input.partial_shape();
  std::vector<std::string> sizes;
  for (const int64_t least : least_sizes(input, graph))
    sizes.push_back(least > 0 ? text("{}..", least) : text("{}", shape[sizes.size()]));
  return join(sizes, ",");
}

struct Sink final : pugi::xml_writer {
  void write(const void* data, size_t size) override {
    bytes.append(std::string_view(static_cast<const char*>(data), size));
  }
  Bytes bytes;
};

/// Whether a loop's next value is made from another of its values by nothing but ops that may need no copy.
bool may_lie_in_other_argument(const Graph& body, size_t index) {
  const Value* value = body.outputs()[index];
  while (value->producer().op().moves(0) || value->made_by<ops::Cast>()) value = value->producer().input(0);
  const size_t source = std::ranges::find(body.inputs(), value) - body.inputs().begin();
  return source < body.inputs().size() && source != index && !ops::While::is_invariant(body, source);
}

// The CPU plugin computes float64 in float32, and uint32 and uint64 in int32.
bool holds(DType dtype) {
  return dtype <= DType::Bool && dtype != DType::Float64 && dtype != DType::UInt32 && dtype != DType::UInt64;
}

}  // namespace

const char* name_of(DType dtype) { return type_names_of(dtype).element_type; }

Ports GraphWriter::add_many(Kind kind, const Ports& inputs, const Attributes& attributes, const OutputTypes& outputs) {
  const int id = layer_count_++;
  const std::string name = file_.names.fresh(node_ ? node_->name() : kind.type);
  pugi::xml_node layer = add_element(
      layers_, "layer", {{"id", id}, {"name", name}, {"type", kind.type}, {"version", text("opset{}", kind.opset)}});
  if (!attributes.empty()) add_element(layer, "data", attributes);
  int port = 0;
  if (!inputs.empty()) layer.append_child("input");
  for (const Port& input : inputs) {
    add_element(edges_, "edge",
                {{"from-layer", input.layer}, {"from-port", input.id}, {"to-layer", id}, {"to-port", port}});
    pugi::xml_node element = add_element(layer.child("input"), "port", {{"id", port++}});
    for (const pugi::xml_node dim : input.element.children()) element.append_copy(dim);
  }
  if (!outputs.empty()) layer.append_child("output");
  Ports ports;
  for (const Type& type : outputs) {
    pugi::xml_node element =
        add_element(layer.child("output"), "port", {{"id", port}, {"precision", type_names_of(type.dtype).precision}});
    for (const int64_t size : type.partial_shape().value_or(Shape{})) element.append_child("dim").text() = size;
    ports.push_back({id, port++, element});
  }
  return ports;
}

Ports GraphWriter::write(Kind kind, const Ports& inputs, const Attributes& attributes) {
  OutputTypes types;
  for (const Value* output : node_->outputs()) types.push_back(output->type);
  Ports ports = add_many(kind, inputs, attributes, types);
  for (size_t i = 0; i < ports.size(); ++i) bind(i, ports[i]);
  return ports;
}

Port GraphWriter::add_parameter(const Type& type) {
  const Attributes attributes{{"shape", *type.partial_shape()}, {"element_type", name_of(type.dtype)}};
  return add_many({"Parameter"}, {}, attributes, {type})[0];
}

Port GraphWriter::add_input(const Type& type, const std::string& name, const Graph& graph) {
  const Port port = add_parameter(type);
  layers_.last_child().attribute("name") = name.c_str();
  layers_.last_child().child("data").attribute("shape") = declared_shape(type, graph).c_str();
  add_name(port, name);
  return port;
}

int GraphWriter::add_result(const Port& port) {
  add_many({"Result"}, {port}, {}, {});
  return layer_count_ - 1;
}

Port GraphWriter::constant(const Tensor& tensor) {
  return constants_.place_of(tensor, [&] {
    const size_t offset = file_.offsets.place_of(tensor, [&] {
      // The file is mapped into memory, so each tensor starts where any element may.
      constexpr size_t kWidestElement = 8;
      file_.weights.append(std::string(-file_.weights.size() % kWidestElement, '\0'));
      file_.weights.append(tensor);
      return file_.weights.size() - tensor.bytes().size();
    });
    const Attributes attributes{{"element_type", name_of(tensor.dtype())},
                                {"shape", tensor.shape()},
                                {"offset", offset},
                                {"size", tensor.bytes().size()}};
    return add_many({"Const"}, {}, attributes, {Type::of(tensor)})[0];
  });
}

Ports GraphWriter::all(size_t first) {
  Ports ports;
  while (first < node_->inputs().size()) ports.push_back(in(first++));
  return ports;
}

Port GraphWriter::flat(size_t input) {
  if (const Tensor* tensor = node_->input(input)->constant()) return constant(tensor->reshaped({tensor->size()}));
  if (type(input).has_rank(1)) return in(input);
  return add_many({"Reshape"}, {in(input), ints({-1})}, {{"special_zero", false}}, {type(input).without_shape()})[0];
}

Ports GraphWriter::write_graph(const Graph& graph, const Ports& arguments) {
  const Node* outer = std::exchange(node_, nullptr);
  for (size_t i = 0; i < arguments.size(); ++i) ports_[graph.inputs()[i]] = arguments[i];
  for (const Node& node : graph.nodes()) {
    node_ = &node;
    if (!node.as<Constant>()) emitters().emit(*this);
  }
  node_ = outer;
  Ports results(graph.outputs().size());
  std::ranges::transform(graph.outputs(), results.begin(), [&](const Value* value) { return port_of(value); });
  return results;
}

Port GraphWriter::shape_of(const Port& port) {
  return add_many({"ShapeOf", 3}, {port}, {{"output_type", "i64"}}, {{DType::Int64}})[0];
}

// In its usual mode, a Broadcast is moved past the arithmetic that follows, and a size of 0 then becomes 1.
Port GraphWriter::broadcast(Port x, int64_t from_rank, const Port& shape) {
  Ints axes = ops::part(iota(result().rank()), result().rank() - std::max<int64_t>(from_rank, 1));
  if (from_rank == 0) x = add({"Unsqueeze"}, {x, ints({0})});
  return add({"Broadcast", 3}, {x, shape, ints(axes)}, {{"mode", "explicit"}});
}

// The CPU plugin lends the memory of such a result to later layers, and loses its contents where they need more. A
// Slice whose bounds are computed is run before the plugin sizes those layers, and saves the contents.
void GraphWriter::bind_from_body(size_t output, const Port& port) {
  const Type& type = node_->output(output)->type;
  if (type.shape()) return bind(output, port);
  const Ports whole{port, ints(Ints(type.rank(), 0)), shape_of(port), ints(Ints(type.rank(), 1))};
  bind(output, add_many({"Slice", 8}, whole, {}, {type})[0]);
}

void GraphWriter::write_if() {
  const Ports results = write({"If", 8}, all());
  pugi::xml_node layer = layers_.last_child();
  for (size_t branch = 0; branch < 2; ++branch) {
    const Graph& region = node_->region(branch);
    const pugi::xml_node map = layer.append_child(branch == 0 ? "then_port_map" : "else_port_map");
    GraphWriter body(file_, layer.append_child(branch == 0 ? "then_body" : "else_body"));
    Ports arguments(region.inputs().size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (region.inputs()[i]->uses().empty()) continue;
      arguments[i] = body.add_parameter(region.inputs()[i]->type);
      map_port(map, "input", i + 1, arguments[i].layer);
    }
    size_t port = node_->inputs().size();
    for (const Port& result : body.write_graph(region, arguments))
      map_port(map, "output", port++, body.add_result(result));
  }
  for (size_t i = 0; i < results.size(); ++i) bind_from_body(i, results[i]);
}

// A Loop asks after each step whether to go on, so the condition is written before it and at the end of its body.
void GraphWriter::write_while() {
  const Graph& condition = node_->region(ops::While::kCondition);
  const Graph& region = node_->region(ops::While::kBody);
  const Ports first = all();
  Ports inputs{integer(-1), write_graph(condition, first)[0]};
  inputs.insert(inputs.end(), first.begin(), first.end());
  std::vector<size_t> carried;
  OutputTypes types;
  for (size_t i = 0; i < first.size(); ++i) {
    bind(i, first[i]);
    if (ops::While::is_invariant(region, i)) continue;
    carried.push_back(i);
    types.push_back(node_->output(i)->type);
  }
  const Ports last = add_many({"Loop", 5}, inputs, {}, types);

  pugi::xml_node layer = layers_.last_child();
  const pugi::xml_node map = layer.append_child("port_map");
  const pugi::xml_node back_edges = layer.append_child("back_edges");
  GraphWriter body(file_, layer.append_child("body"));
  Ports arguments;
  for (size_t i = 0; i < first.size(); ++i) {
    arguments.push_back(body.add_parameter(node_->output(i)->type));
    map_port(map, "input", i + 2, arguments[i].layer);
  }
  const Ports next = body.write_graph(region, arguments);
  for (size_t i = 0; i < carried.size(); ++i) {
    Port value = next[carried[i]];
    // Next values are copied one by one, so one that lies in another's place could be overwritten first.
    if (may_lie_in_other_argument(region, carried[i]))
      value =
          body.add_many({types[i].dtype == DType::Bool ? "LogicalOr" : "Maximum"}, {value, value}, {}, {types[i]})[0];
    const int result = body.add_result(value);
    map_port(map, "output", last[i].id, result);
    add_element(back_edges, "edge", {{"from-layer", result}, {"to-layer", arguments[carried[i]].layer}});
    bind_from_body(carried[i], last[i]);
  }
  const int goes_on = body.add_result(body.write_graph(condition, next)[0]);
  add_element(map, "output",
              {{"external_port_id", -1}, {"internal_layer_id", goes_on}, {"purpose", "execution_condition"}});
}

}  // namespace openvino

Files to_openvino(Program program, const Options& options) {
  using namespace openvino;
  const std::vector<std::string> warnings = lower(program,
                                                  {.name = "OpenVINO IR",
                                                   .takes = takes,
                                                   .holds = holds,
                                                   .casts_are_loose = true,
                                                   .narrows_integers = true,
                                                   .reduces_integers_in_floats = true,
                                                   .rounds_remainders = true,
                                                   .multiplies_by_reciprocals = true,
                                                   .drops_nan = true,
                                                   // With more, its elementwise kernels skip elements.
                                                   .most_open_axes = 6,
                                                   .fails_when_empty = fails_when_empty,
                                                   .folds_constants = true,
                                                   .scatters_elements = true,
                                                   .has_layer_norm = true,
                                                   .recurrent_layer = Target::RecurrentLayer::BatchFirst},
                                                  options);
  File file;
  for (const std::string& name : program.inputs) file.names.reserve(name);
  pugi::xml_document document;
  GraphWriter writer(file, add_element(document, "net", {{"name", "model"}, {"version", 11}}));
  Ports arguments;
  for (const Value* input : program.graph->inputs())
    arguments.push_back(writer.add_input(input->type, program.inputs[arguments.size()], *program.graph));
  const Ports results = writer.write_graph(*program.graph, arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    add_name(results[i], program.outputs[i]);
    writer.add_result(results[i]);
  }
  Sink sink;
  document.save(sink);
  return {sink.bytes, file.weights, warnings};
}

}  // namespace thaw::exporting
