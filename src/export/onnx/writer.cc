#include "export/onnx/writer.h"

#include "ops/control.h"
#include "ops/rules.h"

namespace thaw::exporting {
namespace onnx {
namespace {

// The field numbers of onnx.proto.
// clang-format off
namespace model_proto { constexpr int kIrVersion = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8; }
namespace opset_proto { constexpr int kDomain = 1, kVersion = 2; }
namespace graph_proto { constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12,
                        kValueInfo = 13; }
namespace node_proto { constexpr int kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5; }
namespace attribute_proto { constexpr int kName = 1, kF = 2, kI = 3, kS = 4, kG = 6, kInts = 8, kType = 20; }
namespace attribute_type { constexpr int kFloat = 1, kInt = 2, kString = 3, kGraph = 5, kInts = 7; }
namespace tensor_proto { constexpr int kDims = 1, kDataType = 2, kName = 8, kRawData = 9; }
namespace value_info { constexpr int kName = 1, kType = 2, kTensorType = 1, kElementType = 1, kShape = 2; }
namespace shape_proto { constexpr int kDim = 1, kValue = 1, kParameter = 2; }
// clang-format on

constexpr int kIrVersion = 8;
constexpr int kOpset = 18;

Message to_message(const Attribute& attribute) {
  using namespace attribute_proto;
  Message message;
  message.string(kName, attribute.name);
  const auto* value = &attribute.value;
  if (const auto* number = std::get_if<int64_t>(value))
    return message.integer(kI, *number).integer(kType, attribute_type::kInt);
  if (const auto* number = std::get_if<float>(value))
    return message.real(kF, *number).integer(kType, attribute_type::kFloat);
  if (const auto* word = std::get_if<std::string>(value))
    return message.string(kS, *word).integer(kType, attribute_type::kString);
  if (const auto* graph = std::get_if<Message>(value))
    return message.message(kG, *graph).integer(kType, attribute_type::kGraph);
  for (const int64_t number : std::get<Ints>(*value)) message.integer(kInts, number);
  return message.integer(kType, attribute_type::kInts);
}

/// With `symbols`, sizes that are known to be equal get one name.
Message describe_value(const std::string& name, const Type& type, Dims* symbols = nullptr) {
  Message shape;
  for (const Dim& size : *type.dims) {
    Message dim;
    if (size.is_number()) {
      dim.integer(shape_proto::kValue, size.number());
    } else if (symbols) {
      if (std::ranges::find(*symbols, size) == symbols->end()) symbols->push_back(size);
      dim.string(shape_proto::kParameter, text("size{}", std::ranges::find(*symbols, size) - symbols->begin()));
    }
    shape.message(shape_proto::kDim, dim);
  }
  using namespace value_info;
  const Message tensor = Message().integer(kElementType, code_of(type.dtype)).message(kShape, shape);
  return Message().string(kName, name).message(kType, Message().message(kTensorType, tensor));
}

bool holds(DType dtype) { return dtype <= DType::Bool; }

}  // namespace

int64_t code_of(DType dtype) {
  constexpr std::array kCodes{1, 11, 10, 16, 3, 5, 6, 7, 2, 4, 12, 13, 9};
  return kCodes.at(static_cast<size_t>(dtype));
}

Strings Site::write_graph(const Graph& graph, const Strings& arguments) {
  const Node* outer = node_;
  for (size_t i = 0; i < arguments.size(); ++i) names_[graph.inputs()[i]] = arguments[i];
  for (const Node& node : graph.nodes()) {
    if (node.as<Constant>()) continue;
    node_ = &node;
    const std::string_view twin = twin_of(node);
    twin.empty() ? emitters().at(node.op().name())(*this) : write(twin, all());
  }
  node_ = outer;
  Strings results;
  for (const Value* value : graph.outputs()) results.push_back(name_of(value));
  return results;
}

Message Site::finish(const std::string& name, const Strings& results, const Strings& outputs) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != outputs[i]) put("Identity", {results[i]}, {}, {outputs[i]});
  }
  return graph_.string(graph_proto::kName, name);
}

Message Site::finish_region(const Strings& results, const std::vector<Type>& types) {
  Strings outputs;
  for (const Type& type : types) {
    outputs.push_back(fresh());
    graph_.message(graph_proto::kOutput, describe_value(outputs.back(), type));
  }
  return finish(fresh(), results, outputs);
}

void Site::write_if() {
  Attributes branches;
  for (const std::string_view name : {"then_branch", "else_branch"}) {
    const Graph& region = node_->region(branches.size());
    std::vector<Type> types;
    for (const Value* output : node_->outputs()) types.push_back(output->type);
    Site branch(file_);
    branches.push_back({name, branch.finish_region(branch.write_graph(region, all(1)), types)});
  }
  write("If", {in(0)}, branches);
}

// A Loop asks after each step whether to go on, so the condition is written before it and at the end of its body.
void Site::write_while() {
  const Graph& condition = node_->region(ops::While::kCondition);
  const Graph& region = node_->region(ops::While::kBody);
  const Strings first = all();
  Site body(file_);
  const auto add_input = [&](const Type& type) {
    std::string name = fresh();
    body.graph_.message(graph_proto::kInput, describe_value(name, type));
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
  const Strings last = add_many("Loop", inputs, {{"body", body.finish_region(results, types)}}, carried.size());
  for (size_t i = 0; i < carried.size(); ++i) {
    bind(carried[i], last[i]);
    // ONNX infers no rank for these, and then rejects a Resize to a size that comes from one.
    graph_.message(graph_proto::kValueInfo, describe_value(last[i], types[i + 1]));
  }
}

std::string Site::name_of(const Value* value) {
  return value->constant() ? constant(*value->constant()) : names_.at(value);
}

Strings Site::all(size_t first) {
  Strings names;
  for (size_t i = first; i < node_->inputs().size(); ++i) names.push_back(in(i));
  return names;
}

std::string Site::in_as(size_t input, DType dtype, bool flat) {
  if (const Tensor* tensor = node_->input(input)->constant())
    return constant(converted(flat ? tensor->reshaped({tensor->size()}) : *tensor, dtype));
  const std::string name = type(input).dtype == dtype ? in(input) : add("Cast", {in(input)}, {{"to", code_of(dtype)}});
  return flat && !type(input).has_rank(1) ? add("Reshape", {name, ints({-1})}) : name;
}

std::string Site::constant(const Tensor& tensor) {
  return file_.constants.place_of(tensor, [&] {
    using namespace tensor_proto;
    std::string name = file_.names.fresh("constant");
    Message& message = file_.initializers.emplace_back();
    for (const int64_t size : tensor.shape()) message.integer(kDims, size);
    message.integer(kDataType, code_of(tensor.dtype())).string(kName, name).raw(kRawData, tensor);
    return name;
  });
}

void Site::put(std::string_view op, const Strings& inputs, const Attributes& attributes, const Strings& outputs) {
  using namespace node_proto;
  Message message;
  for (const std::string& name : inputs) message.string(kInput, name);
  for (const std::string& name : outputs) message.string(kOutput, name);
  message.string(kName, outputs.at(0)).string(kOpType, op);
  for (const Attribute& attribute : attributes) message.message(kAttribute, to_message(attribute));
  graph_.message(graph_proto::kNode, message);
}

Strings Site::add_many(std::string_view op, const Strings& inputs, const Attributes& attributes, size_t count) {
  Strings outputs(count);
  for (std::string& name : outputs) name = fresh();
  put(op, inputs, attributes, outputs);
  return outputs;
}

void Site::write(std::string_view op, const Strings& inputs, const Attributes& attributes) {
  Strings outputs;
  for (const Value* value : node_->outputs()) {
    const auto wanted = file_.wanted.find(value);
    outputs.push_back(names_[value] = wanted == file_.wanted.end() ? fresh() : wanted->second);
  }
  put(op, inputs, attributes, outputs);
}

void Site::write_index(std::string_view op, const Strings& inputs, const Attributes& attributes) {
  if (result().dtype == DType::Int64) return write(op, inputs, attributes);
  bind(0, add("Cast", {add(op, inputs, attributes)}, {{"to", code_of(result().dtype)}}));
}

}  // namespace onnx

Files to_onnx(Program program, const Options& options) {
  using namespace onnx;
  lower(program, {.name = "ONNX", .takes = takes, .holds = holds}, options);
  const Graph& source = *program.graph;
  File file;
  for (const std::string& name : ops::joined(program.inputs, program.outputs)) file.names.reserve(name);
  for (size_t i = 0; i < program.outputs.size(); ++i) file.wanted.emplace(source.outputs()[i], program.outputs[i]);

  Site site(file);
  Message graph = site.finish("model", site.write_graph(source, program.inputs), program.outputs);
  for (const Message& initializer : file.initializers) graph.message(graph_proto::kInitializer, initializer);
  Dims symbols;
  for (size_t i = 0; i < program.inputs.size(); ++i)
    graph.message(graph_proto::kInput, describe_value(program.inputs[i], source.inputs()[i]->type, &symbols));
  for (size_t i = 0; i < program.outputs.size(); ++i)
    graph.message(graph_proto::kOutput, describe_value(program.outputs[i], source.outputs()[i]->type, &symbols));

  Message model;
  model.integer(model_proto::kIrVersion, kIrVersion).string(model_proto::kProducer, "thaw");
  model.message(model_proto::kGraph, graph);
  model.message(model_proto::kOpsetImport,
                Message().string(opset_proto::kDomain, "").integer(opset_proto::kVersion, kOpset));
  require(model.bytes().size() <= INT32_MAX, "an ONNX file holds 2 GB at most. Try --weights f16.");
  return {model.bytes()};
}

}  // namespace thaw::exporting
