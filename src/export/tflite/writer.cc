#include "export/tflite/writer.h"

#include <array>
#include <utility>

#include "export/least_sizes.h"
#include "export/tflite/int8.h"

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

int32_t GraphWriter::write_subgraph(File& file, const Graph& graph, Role role) {
  const auto number = static_cast<int32_t>(file.subgraphs.size());
  GraphWriter writer(file);
  writer.add_inputs(graph, role);
  if (number == 0) writer.check_least_sizes(graph);
  for (const Node& node : graph.nodes()) {
    // An integer operator, or an int8 input, has done the work of the QuantizeLinear that follows it.
    if (node.is<Constant, ops::DequantizeLinear>() ||
        (node.is<ops::QuantizeLinear>() && writer.indices_.contains(node.output())))
      continue;
    writer.node_ = &node;
    writer.levels_ = quantizers_if_integer(node);
    emitters().emit(writer);
  }
  writer.levels_.clear();
  writer.add_outputs(graph, role);
  return number;
}

void GraphWriter::add_inputs(const Graph& graph, Role role) {
  for (const Value* input : graph.inputs()) {
    if (role == Role::MainWithInt8Ends && input->dtype() == DType::Float32) {
      const Node* reader = input->has_one_reader() ? input->uses()[0].node : nullptr;
      require(reader && reader->is<ops::QuantizeLinear>(), "the input '{}' has no range, so it cannot be int8",
              input->producer().name());
      subgraph_.inputs.push_back(add_levels(input->type, reader->as<ops::QuantizeLinear>()->quantization));
      indices_[reader->output()] = subgraph_.inputs.back();
      continue;
    }
    subgraph_.inputs.push_back(add_tensor(input->type));
    const bool may_not_fit = role == Role::Branch && !input->type.shape() && !input->uses().empty();
    indices_[input] = may_not_fit ? copy(subgraph_.inputs.back(), input->type, true) : subgraph_.inputs.back();
  }
}

// Nothing reads these slices, which fail on a smaller picture and leave every size static.
void GraphWriter::check_least_sizes(const Graph& graph) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const std::optional<Ints> least = least_sizes_for_pools(graph.inputs()[i]->type, graph);
    if (!least) continue;
    const int32_t input = subgraph_.inputs[i];
    const Shape empty(least->size());
    const Type type = Type::of(subgraph_.tensors[input].dtype, empty);
    const int32_t slice = add(Builtin::Slice, {input, ints(*least), ints(empty)}, type);
    subgraph_.tensors[slice].quantization = subgraph_.tensors[input].quantization;
  }
}

// Each result needs a tensor of its own, except for what a loop hands on in place.
void GraphWriter::add_outputs(const Graph& graph, Role role) {
  const bool may_hand_on = role == Role::Loop && graph.inputs().size() == graph.outputs().size();
  for (const Value* output : graph.outputs()) {
    if (role == Role::MainWithInt8Ends && output->dtype() == DType::Float32) {
      require(output->made_by<ops::DequantizeLinear>() != nullptr, "the output '{}' has no range, so it cannot be int8",
              output->producer().name());
      output = output->producer().input(0);
    }
    const int32_t index = index_of(output);
    const bool is_handed_on = may_hand_on && subgraph_.inputs[subgraph_.outputs.size()] == index;
    const bool is_shared = output->constant() || std::ranges::count(subgraph_.inputs, index) > 0 ||
                           std::ranges::count(subgraph_.outputs, index) > 0;
    subgraph_.outputs.push_back(is_shared && !is_handed_on ? copy(index, output->type, false) : index);
  }
}

int32_t GraphWriter::copy(int32_t index, const Type& type, bool hides_shape) {
  int32_t shape = type.shape() ? ints(*type.shape()) : add_shape(index, type.rank());
  if (hides_shape) shape = add(Builtin::Maximum, {shape, shape}, index_vector(type.rank()));
  const int32_t result = add(Builtin::Reshape, {index, shape}, type.with_dtype(subgraph_.tensors[index].dtype));
  subgraph_.tensors[result].quantization = subgraph_.tensors[index].quantization;
  return result;
}

int32_t GraphWriter::add_tensor(const Type& type, std::uint32_t buffer) {
  subgraph_.tensors.push_back(
      {file_.names.fresh(node_ ? node_->name() : ""), type.dtype, *type.partial_shape(), buffer});
  return static_cast<int32_t>(subgraph_.tensors.size() - 1);
}

int32_t GraphWriter::add_levels(const Type& type, const ops::Quantization& quantization) {
  const int32_t index = add_tensor(type.with_dtype(DType::Int8));
  subgraph_.tensors[index].quantization = scales_of(quantization);
  return index;
}

int32_t GraphWriter::add_buffer(const Tensor& tensor) {
  return add_tensor(Type::of(tensor), file_.places.place_of(tensor, [&] {
    file_.buffers.push_back(tensor);
    return static_cast<std::uint32_t>(file_.buffers.size() - 1);
  }));
}

int32_t GraphWriter::constant(const Tensor& tensor) {
  return constants_.place_of(tensor, [&] { return add_buffer(tensor); });
}

int32_t GraphWriter::quantized_constant(const Tensor& levels, Scales scales) {
  const int32_t index = add_buffer(levels);
  subgraph_.tensors[index].quantization = std::move(scales);
  return index;
}

int32_t GraphWriter::index_of(const Value* value) {
  if (value->constant()) return constant(*value->constant());
  if (value->made_by<ops::DequantizeLinear>() && !indices_.contains(value))
    indices_[value] = add(Builtin::Dequantize, {index_of(value->producer().input(0))}, value->type);
  return indices_.at(value);
}

int32_t GraphWriter::in(size_t input) {
  const Value* value = node_->input(input);
  if (!is_integer() || value->dtype() != DType::Float32) return index_of(value);
  if (!value->constant()) return index_of(value->producer().input(0));
  const auto [levels, quantization] =
      quantize_operand(*node_, *value->constant(), *levels_[0]->as<ops::QuantizeLinear>());
  return quantized_constant(levels, scales_of(quantization));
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

int32_t GraphWriter::add_shape(int32_t index, int64_t rank) {
  return add(Builtin::Shape, {index}, index_vector(rank),
             schema::ShapeOptionsT{.output_type = schema::TensorType::Int32});
}

int32_t GraphWriter::add(Builtin code, const Indices& inputs, const Type& type, const OptionTable& options) {
  const bool is_levels = is_integer() && type.dtype == DType::Float32;
  const int32_t output =
      is_levels ? add_levels(type, levels_[0]->as<ops::QuantizeLinear>()->quantization) : add_tensor(type);
  subgraph_.operators.push_back({code, inputs, {output}, options});
  return output;
}

void GraphWriter::write(Builtin code, const Indices& inputs, const OptionTable& options) {
  Indices outputs;
  for (const Value* value : node_->outputs()) {
    if (is_integer()) value = levels_[outputs.size()]->output();
    const auto* quantize = value->made_by<ops::QuantizeLinear>();
    outputs.push_back(indices_[value] =
                          quantize ? add_levels(value->type, quantize->quantization) : add_tensor(value->type));
  }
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
         .saturates_floats = true,
         .drops_nan = true,
         .overflows_quotients = true,
         .most_axes = most_axes,
         // A guard would part an integer layer from its levels.
         .fails_when_empty = options.int8 ? Target{}.fails_when_empty : fails_when_empty,
         .recurrent_layer = Target::RecurrentLayer::GatewiseLstm},
        options);
  File file;
  for (const std::string& name : program.inputs) file.names.reserve(name);
  for (const std::string& name : program.outputs) file.names.reserve(name);
  const auto role = options.int8_ends ? GraphWriter::Role::MainWithInt8Ends : GraphWriter::Role::Main;
  Subgraph& top = file.subgraphs[GraphWriter::write_subgraph(file, *program.graph, role)];
  for (size_t i = 0; i < top.inputs.size(); ++i) {
    top.tensors[top.inputs[i]].name = program.inputs[i];
    top.tensors[top.inputs[i]].least_sizes = least_sizes(program.graph->inputs()[i]->type, *program.graph);
  }
  for (size_t i = 0; i < top.outputs.size(); ++i) top.tensors[top.outputs[i]].name = program.outputs[i];
  return {serialize(file), {}, options.int8_ends ? floats_left_in(top) : std::vector<std::string>()};
}

}  // namespace thaw::exporting
