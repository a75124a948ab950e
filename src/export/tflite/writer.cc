#include "export/tflite/writer.h"

#include <utility>

namespace thaw::exporting {
namespace tflite {
namespace {

bool holds(DType dtype) { return dtype <= DType::Bool && dtype != DType::UInt64; }

}  // namespace

int32_t Site::write_subgraph(File& file, const Graph& graph, bool is_branch) {
  const auto number = static_cast<int32_t>(file.subgraphs.size());
  Site site(file);
  Subgraph& subgraph = site.subgraph_;
  for (const Value* input : graph.inputs()) {
    subgraph.inputs.push_back(site.add_tensor(input->type));
    const bool may_not_fit = is_branch && !input->type.shape() && !input->uses().empty();
    site.indices_[input] = may_not_fit ? site.copy(subgraph.inputs.back(), input->type, true) : subgraph.inputs.back();
  }
  for (const Node& node : graph.nodes()) {
    site.node_ = &node;
    if (const auto twin = twin_of(node)) {
      site.write(*twin, site.all());
    } else if (!node.as<Constant>()) {
      emitters().at(node.op().name())(site);
    }
  }
  // Each result needs a tensor of its own, except for what a loop hands on in place.
  const bool may_hand_on = number > 0 && !is_branch && graph.inputs().size() == graph.outputs().size();
  for (const Value* output : graph.outputs()) {
    const int32_t index = site.index_of(output);
    const bool is_handed_on = may_hand_on && subgraph.inputs[subgraph.outputs.size()] == index;
    const bool is_shared = output->constant() || std::ranges::count(subgraph.inputs, index) > 0 ||
                           std::ranges::count(subgraph.outputs, index) > 0;
    subgraph.outputs.push_back(is_shared && !is_handed_on ? site.copy(index, output->type, false) : index);
  }
  return number;
}

int32_t Site::copy(int32_t index, const Type& type, bool hides_shape) {
  if (const auto shape = type.shape()) return add(Builtin::Reshape, {index, ints(*shape)}, type);
  const Type sizes{DType::Int32, Dims{type.rank()}};
  const int32_t shape = add(Builtin::Shape, {index}, sizes, {OptionsType::Shape, {code_of(DType::Int32)}});
  return add(Builtin::Reshape, {index, hides_shape ? add(Builtin::Maximum, {shape, shape}, sizes) : shape}, type);
}

int32_t Site::add_tensor(const Type& type, std::uint32_t buffer) {
  subgraph_.tensors.push_back(
      {file_.names.fresh(node_ ? node_->name() : ""), type.dtype, *type.partial_shape(), buffer});
  return static_cast<int32_t>(subgraph_.tensors.size() - 1);
}

int32_t Site::constant(const Tensor& tensor) {
  return constants_.place_of(tensor, [&] {
    return add_tensor(Type::of(tensor), file_.places.place_of(tensor, [&] {
      file_.buffers.push_back(tensor);
      return static_cast<std::uint32_t>(file_.buffers.size() - 1);
    }));
  });
}

Indices Site::all(size_t first) {
  Indices indices;
  for (; first < node_->inputs().size(); ++first) indices.push_back(in(first));
  return indices;
}

int32_t Site::narrowed_constant(const Tensor& tensor) {
  for (const int64_t number : to_ints(tensor)) {
    require(std::in_range<int32_t>(number), "TFLite cannot express this model: the node '{}' needs {} as an int32",
            node_ ? node_->name() : "", number);
  }
  return constant(converted(tensor, DType::Int32));
}

int32_t Site::narrowed(size_t input) {
  if (type(input).dtype == DType::Int32) return in(input);
  if (const Tensor* tensor = node_->input(input)->constant()) return narrowed_constant(*tensor);
  return add(Builtin::Cast, {in(input)}, type(input).with_dtype(DType::Int32));
}

int32_t Site::add(Builtin code, const Indices& inputs, const Type& type, const OptionTable& options) {
  const int32_t output = add_tensor(type);
  subgraph_.operators.push_back({code, inputs, {output}, options});
  return output;
}

void Site::write(Builtin code, const Indices& inputs, const OptionTable& options) {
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
  Subgraph& top = file.subgraphs[Site::write_subgraph(file, *program.graph)];
  for (size_t i = 0; i < top.inputs.size(); ++i) top.tensors[top.inputs[i]].name = program.inputs[i];
  for (size_t i = 0; i < top.outputs.size(); ++i) top.tensors[top.outputs[i]].name = program.outputs[i];
  return {serialize(file)};
}

}  // namespace thaw::exporting
