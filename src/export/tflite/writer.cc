#include "export/tflite/writer.h"

#include <array>
#include <utility>

namespace thaw::exporting {
namespace tflite {
namespace {

bool holds(DType dtype) { return dtype <= DType::Bool && dtype != DType::UInt64; }

}  // namespace

schema::TensorType code_of(DType dtype) {
  using enum schema::TensorType;
  constexpr std::array kCodes{Float32, Float64, Float16, BFloat16, Int8,   Int16, Int32,
                              Int64,   UInt8,   UInt16,  UInt32,   UInt64, Bool};
  return kCodes.at(static_cast<size_t>(dtype));
}

int32_t GraphWriter::write_subgraph(File& file, const Graph& graph, bool is_branch) {
  const auto number = static_cast<int32_t>(file.subgraphs.size());
  GraphWriter writer(file);
  Subgraph& subgraph = writer.subgraph_;
  for (const Value* input : graph.inputs()) {
    subgraph.inputs.push_back(writer.add_tensor(input->type));
    const bool may_not_fit = is_branch && !input->type.shape() && !input->uses().empty();
    writer.indices_[input] =
        may_not_fit ? writer.copy(subgraph.inputs.back(), input->type, true) : subgraph.inputs.back();
  }
  for (const Node& node : graph.nodes()) {
    writer.node_ = &node;
    if (!node.as<Constant>()) emitters().emit(writer);
  }
  // Each result needs a tensor of its own, except for what a loop hands on in place.
  const bool may_hand_on = number > 0 && !is_branch && graph.inputs().size() == graph.outputs().size();
  for (const Value* output : graph.outputs()) {
    const int32_t index = writer.index_of(output);
    const bool is_handed_on = may_hand_on && subgraph.inputs[subgraph.outputs.size()] == index;
    const bool is_shared = output->constant() || std::ranges::count(subgraph.inputs, index) > 0 ||
                           std::ranges::count(subgraph.outputs, index) > 0;
    subgraph.outputs.push_back(is_shared && !is_handed_on ? writer.copy(index, output->type, false) : index);
  }
  return number;
}

int32_t GraphWriter::copy(int32_t index, const Type& type, bool hides_shape) {
  if (const auto shape = type.shape()) return add(Builtin::Reshape, {index, ints(*shape)}, type);
  const Type sizes{DType::Int32, Dims{type.rank()}};
  const int32_t shape =
      add(Builtin::Shape, {index}, sizes, schema::ShapeOptionsT{.output_type = schema::TensorType::Int32});
  return add(Builtin::Reshape, {index, hides_shape ? add(Builtin::Maximum, {shape, shape}, sizes) : shape}, type);
}

int32_t GraphWriter::add_tensor(const Type& type, std::uint32_t buffer) {
  subgraph_.tensors.push_back(
      {file_.names.fresh(node_ ? node_->name() : ""), type.dtype, *type.partial_shape(), buffer});
  return static_cast<int32_t>(subgraph_.tensors.size() - 1);
}

int32_t GraphWriter::constant(const Tensor& tensor) {
  return constants_.place_of(tensor, [&] {
    return add_tensor(Type::of(tensor), file_.places.place_of(tensor, [&] {
      file_.buffers.push_back(tensor);
      return static_cast<std::uint32_t>(file_.buffers.size() - 1);
    }));
  });
}

Indices GraphWriter::all(size_t first) {
  Indices indices;
  for (; first < node_->inputs().size(); ++first) indices.push_back(in(first));
  return indices;
}

int32_t GraphWriter::narrowed_constant(const Tensor& tensor) {
  for (const int64_t number : to_ints(tensor)) {
    require(std::in_range<int32_t>(number), "TFLite cannot express this model: the node '{}' needs {} as an int32",
            node_ ? node_->name() : "", number);
  }
  return constant(converted(tensor, DType::Int32));
}

int32_t GraphWriter::narrowed(size_t input) {
  if (type(input).dtype == DType::Int32) return in(input);
  if (const Tensor* tensor = node_->input(input)->constant()) return narrowed_constant(*tensor);
  return add(Builtin::Cast, {in(input)}, type(input).with_dtype(DType::Int32));
}

int32_t GraphWriter::add(Builtin code, const Indices& inputs, const Type& type, const OptionTable& options) {
  const int32_t output = add_tensor(type);
  subgraph_.operators.push_back({code, inputs, {output}, options});
  return output;
}

void GraphWriter::write(Builtin code, const Indices& inputs, const OptionTable& options) {
  Indices outputs;
  for (const Value* value : node_->outputs()) outputs.push_back(indices_[value] = add_tensor(value->type));
  subgraph_.operators.push_back({code, inputs, outputs, options});
}

}  // namespace tflite

Files to_tflite(Program program, const Options& options) {
  using namespace tflite;
  lower(program,
        {.name = "TFLite",
         .channels_first = false,
         .takes = takes,
         .holds = holds,
         .saturates_casts = true,
         .drops_nan = true,
         .most_sliced_axes = 5},
        options);
  File file;
  for (const std::string& name : program.inputs) file.names.reserve(name);
  for (const std::string& name : program.outputs) file.names.reserve(name);
  Subgraph& top = file.subgraphs[GraphWriter::write_subgraph(file, *program.graph)];
  for (size_t i = 0; i < top.inputs.size(); ++i) top.tensors[top.inputs[i]].name = program.inputs[i];
  for (size_t i = 0; i < top.outputs.size(); ++i) top.tensors[top.outputs[i]].name = program.outputs[i];
  return {serialize(file)};
}

}  // namespace thaw::exporting
