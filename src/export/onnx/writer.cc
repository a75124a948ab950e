#include "export/onnx/writer.h"

#include <array>

#include "export/least_sizes.h"
#include "export/onnx/int8.h"
#include "export/onnx/model.pb.h"
#include "ops/control.h"
#include "ops/rules.h"

namespace thaw::exporting {
namespace onnx {
namespace {

constexpr int kIrVersion = 8;
constexpr int kOpset = 18;
constexpr const char* kMlDomain = "ai.onnx.ml";
constexpr int kMlOpset = 2;

void add_attribute(proto::Node& node, const Attribute& given) {
  proto::Attribute& attribute = *node.add_attribute();
  attribute.set_name(std::string(given.name));
  if (const auto* integer = std::get_if<int64_t>(&given.value)) {
    attribute.set_kind(proto::Attribute::INT);
    attribute.set_integer(*integer);
  } else if (const auto* real = std::get_if<float>(&given.value)) {
    attribute.set_kind(proto::Attribute::FLOAT);
    attribute.set_real(*real);
  } else if (const auto* word = std::get_if<std::string>(&given.value)) {
    attribute.set_kind(proto::Attribute::STRING);
    attribute.set_text(*word);
  } else if (const auto* integers = std::get_if<Ints>(&given.value)) {
    attribute.set_kind(proto::Attribute::INTS);
    for (const int64_t number : *integers) attribute.add_integers(number);
  } else if (const auto* words = std::get_if<Strings>(&given.value)) {
    attribute.set_kind(proto::Attribute::STRINGS);
    for (const std::string& each : *words) attribute.add_texts(each);
  } else {
    attribute.set_kind(proto::Attribute::GRAPH);
    *attribute.mutable_graph() = std::move(*std::get<proto::Graph*>(given.value));
  }
}

/// With `symbols`, sizes that are known to be equal get one name.
void describe_value(proto::ValueInfo& info, const std::string& name, const Type& type, Dims* symbols = nullptr) {
  info.set_name(name);
  proto::TensorType& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_element_type(static_cast<proto::DataType>(code_of(type.dtype)));
  proto::Shape& shape = *tensor.mutable_shape();
  for (const Dim& size : *type.dims) {
    proto::Dim& dim = *shape.add_dim();
    if (size.is_number()) {
      dim.set_value(size.number());
    } else if (symbols) {
      if (std::ranges::find(*symbols, size) == symbols->end()) symbols->push_back(size);
      dim.set_name(text("size{}", std::ranges::find(*symbols, size) - symbols->begin()));
    }
  }
}

bool holds(DType dtype) { return dtype <= DType::Bool || dtype == DType::String; }

}  // namespace

int64_t code_of(DType dtype) {
  using enum proto::DataType;
  constexpr std::array kCodes{FLOAT32, FLOAT64, FLOAT16, BFLOAT16, INT8,   INT16, INT32,
                              INT64,   UINT8,   UINT16,  UINT32,   UINT64, BOOL};
  return dtype == DType::String ? STRING : kCodes.at(static_cast<size_t>(dtype));
}

Strings GraphWriter::write_graph(const Graph& graph, const Strings& arguments) {
  const Node* outer = node_;
  for (size_t i = 0; i < arguments.size(); ++i) names_[graph.inputs()[i]] = arguments[i];
  for (const Node& node : graph.nodes()) {
    if (node.as<Constant>()) continue;
    node_ = &node;
    emitters().emit(*this);
  }
  node_ = outer;
  Strings results;
  for (const Value* value : graph.outputs()) results.push_back(name_of(value));
  return results;
}

void GraphWriter::finish(const std::string& name, const Strings& results, const Strings& outputs) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != outputs[i]) put("Identity", {results[i]}, {}, {outputs[i]});
  }
  graph_.set_name(name);
}

void GraphWriter::finish_region(const Strings& results, const std::vector<Type>& types) {
  Strings outputs;
  for (const Type& type : types) {
    outputs.push_back(fresh());
    describe_value(*graph_.add_output(), outputs.back(), type);
  }
  finish(fresh(), results, outputs);
}

void GraphWriter::write_if() {
  std::vector<Type> types;
  for (const Value* output : node_->outputs()) types.push_back(output->type);
  const Strings arguments = ops::part(region_inputs(*this), 1);
  const auto write_branch = [&](size_t index) {
    proto::Graph graph;
    GraphWriter branch(file_, graph);
    branch.finish_region(branch.write_graph(node_->region(index), arguments), types);
    return graph;
  };
  proto::Graph then_branch = write_branch(0);
  proto::Graph else_branch = write_branch(1);
  write("If", {in(0)}, {{"then_branch", &then_branch}, {"else_branch", &else_branch}});
}

// A Loop asks after each step whether to go on, so the condition is written before it and at the end of its body.
void GraphWriter::write_while() {
  const Graph& condition = node_->region(ops::While::kCondition);
  const Graph& region = node_->region(ops::While::kBody);
  const Strings first = region_inputs(*this);
  proto::Graph body_graph;
  GraphWriter body(file_, body_graph);
  const auto add_input = [&](const Type& type) {
    std::string name = fresh();
    describe_value(*body_graph.add_input(), name, type);
    return name;
  };
  std::vector<Type> types{{DType::Bool, Dims{}}};
  add_input({DType::Int64, Dims{}});
  add_input(types[0]);

  std::vector<size_t> carried;
  Strings arguments = first;
  for (size_t i = 0; i < first.size(); ++i) {
    if (ops::While::is_invariant(region, i)) {
      bind(i, first[i]);
      continue;
    }
    carried.push_back(i);
    types.push_back(node_->output(i)->type);
    arguments[i] = add_input(types.back());
  }
  const Strings next = body.write_graph(region, arguments);
  Strings results = body.write_graph(condition, next);
  Strings inputs{"", write_graph(condition, first)[0]};
  for (const size_t i : carried) {
    results.push_back(next[i]);
    inputs.push_back(first[i]);
  }
  body.finish_region(results, types);
  const Strings last = add_many("Loop", inputs, {{"body", &body_graph}}, carried.size());
  for (size_t i = 0; i < carried.size(); ++i) {
    bind(carried[i], last[i]);
    // ONNX infers no rank for these, and then rejects a Resize to a size that comes from one.
    describe_value(*graph_.add_value_info(), last[i], types[i + 1]);
  }
}

std::string GraphWriter::name_of(const Value* value) {
  return value->constant() ? constant(*value->constant()) : names_.at(value);
}

Strings GraphWriter::all(size_t first) {
  Strings names;
  for (size_t i = first; i < node_->inputs().size(); ++i) names.push_back(in(i));
  return names;
}

std::string GraphWriter::in_as(size_t input, DType dtype, bool flat) {
  if (const Tensor* tensor = node_->input(input)->constant())
    return constant(converted(flat ? tensor->reshaped({tensor->size()}) : *tensor, dtype));
  const std::string name = type(input).dtype == dtype ? in(input) : add("Cast", {in(input)}, {{"to", code_of(dtype)}});
  return flat && !type(input).has_rank(1) ? add("Reshape", {name, ints({-1})}) : name;
}

std::string GraphWriter::constant(const Tensor& tensor) {
  return file_.constants.place_of(tensor, [&] {
    file_.initializers.push_back({file_.names.fresh("constant"), tensor});
    return file_.initializers.back().name;
  });
}

void GraphWriter::put(std::string_view op, const Strings& inputs, const Attributes& attributes,
                      const Strings& outputs) {
  proto::Node& node = *graph_.add_node();
  for (const std::string& name : inputs) node.add_input(name);
  for (const std::string& name : outputs) node.add_output(name);
  node.set_name(outputs.at(0));
  node.set_op_type(std::string(op));
  for (const Attribute& attribute : attributes) add_attribute(node, attribute);
}

Strings GraphWriter::add_many(std::string_view op, const Strings& inputs, const Attributes& attributes, size_t count) {
  Strings outputs(count);
  for (std::string& name : outputs) name = fresh();
  put(op, inputs, attributes, outputs);
  return outputs;
}

void GraphWriter::write(std::string_view op, const Strings& inputs, const Attributes& attributes) {
  Strings outputs;
  for (const Value* value : node_->outputs()) {
    const auto wanted = file_.wanted.find(value);
    outputs.push_back(names_[value] = wanted == file_.wanted.end() ? fresh() : wanted->second);
  }
  put(op, inputs, attributes, outputs);
}

void GraphWriter::write_ml(std::string_view op, const Strings& inputs, const Attributes& attributes) {
  write(op, inputs, attributes);
  graph_.mutable_node()->rbegin()->set_domain(kMlDomain);
  file_.has_ml_ops = true;
}

void GraphWriter::write_index(std::string_view op, const Strings& inputs, const Attributes& attributes) {
  if (result().dtype == DType::Int64) return write(op, inputs, attributes);
  bind(0, add("Cast", {add(op, inputs, attributes)}, {{"to", code_of(result().dtype)}}));
}

}  // namespace onnx

Files to_onnx(Program program, const Options& options) {
  using namespace onnx;
  lower(program,
        {.name = "ONNX",
         .takes = takes,
         .holds = holds,
         .reduces_integers_in_floats = true,
         .overflows_quotients = true,
         .fuses_divisions = true,
         .folds_constants = true,
         .scatters_elements = true,
         .has_layer_norm = true,
         .recurrent_layer = Target::RecurrentLayer::WithLengths},
        options);
  const Graph& source = *program.graph;
  File file;
  for (const std::string& name : ops::joined(program.inputs, program.outputs)) file.names.reserve(name);
  for (size_t i = 0; i < program.outputs.size(); ++i) file.wanted.emplace(source.outputs()[i], program.outputs[i]);

  proto::Graph graph;
  GraphWriter writer(file, graph);
  Strings arguments = program.inputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<Ints> least = least_sizes_for_pools(source.inputs()[i]->type, source);
    if (!least) continue;
    // It copies nothing, and fails on a smaller picture.
    const std::string sizes = writer.add("Max", {writer.add("Shape", {arguments[i]}), writer.ints(*least)});
    arguments[i] = writer.add("Reshape", {arguments[i], sizes}, {{"allowzero", 1}});
  }
  writer.finish("model", writer.write_graph(source, arguments), program.outputs);
  Dims symbols;
  for (size_t i = 0; i < program.inputs.size(); ++i)
    describe_value(*graph.add_input(), program.inputs[i], source.inputs()[i]->type, &symbols);
  for (size_t i = 0; i < program.outputs.size(); ++i)
    describe_value(*graph.add_output(), program.outputs[i], source.outputs()[i]->type, &symbols);

  proto::Model model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("thaw");
  const auto use = [&](const char* domain, int version) {
    proto::Opset& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  };
  use("", kOpset);
  if (file.has_ml_ops) use(kMlDomain, kMlOpset);
  return serialize(model, graph, file.initializers, options);
}

}  // namespace thaw::exporting
