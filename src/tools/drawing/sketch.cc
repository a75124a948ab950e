#include "tools/drawing/sketch.h"

#include <algorithm>
#include <unordered_map>

#include "api/model_impl.h"

namespace thaw::tools {
namespace {

using enum Box::Role;

Box::Role role_of(std::string_view op) {
  const auto has = [&](std::string_view part) { return op.find(part) != std::string_view::npos; };
  return has("Conv") || has("MatMul") || has("Einsum") || has("LSTM") || has("GRU") || has("RNN") ||
                 has("Bidirectional") || has("Attention") || op.ends_with("Dense")
             ? Layer
             : Plain;
}

std::string shape_text(const Type& type) {
  return type.has_rank() && type.rank() > 0 ? describe(type.partial_shape()) : "";
}

std::string dtype_text(const Type& type) { return std::string(to_string(type.dtype)); }

std::vector<bool> needed_nodes(const frontends::Trace& trace) {
  std::vector<bool> is_needed(trace.size());
  for (size_t i = trace.size(); i-- > 0;) {
    if (trace[i].is_fetched) is_needed[i] = true;
    for (const frontends::TracedOutput& input : trace[i].inputs)
      is_needed[input.node] = is_needed[input.node] || is_needed[i];
  }
  return is_needed;
}

}  // namespace

Sketch sketch_of(const frontends::Trace& trace) {
  const std::vector<bool> is_needed = needed_nodes(trace);
  Sketch sketch;
  std::unordered_map<size_t, size_t> boxes;
  for (size_t i = 0; i < trace.size(); ++i) {
    const frontends::TracedNode& node = trace[i];
    Box box{node.name, node.op, node.is_unsupported ? Unsupported : role_of(node.op)};
    for (const auto& [from, port] : node.inputs) {
      const std::vector<Type>& types = trace[from].outputs;
      if (boxes.contains(from)) box.inputs.push_back({boxes[from], port < types.size() ? shape_text(types[port]) : ""});
    }
    // An output that only gives a tensor its name needs no box of its own.
    const bool is_renaming = node.is_fetched && node.op == "Identity" && box.inputs.size() == 1;
    if (!is_needed[i] || (box.inputs.empty() && !node.is_fed && !node.is_unsupported && !node.is_fetched)) continue;
    if (node.is_fed) box = {node.name, node.outputs.empty() ? "" : dtype_text(node.outputs[0]), Input};
    boxes[i] = is_renaming ? box.inputs[0].from : sketch.size();
    if (!is_renaming) sketch.push_back(std::move(box));
    if (!node.is_fetched) continue;
    const Type type = node.outputs.empty() ? Type() : node.outputs[0];
    sketch.push_back({node.name, node.outputs.empty() ? "" : dtype_text(type), Output, {{boxes[i], shape_text(type)}}});
  }
  return sketch;
}

Sketch sketch_of(const Model::Impl& model) {
  Sketch sketch;
  std::unordered_map<const Node*, size_t> boxes;
  const auto arrows_from = [&](const Values& values) {
    std::vector<Arrow> arrows;
    for (const Value* value : values) {
      if (boxes.contains(&value->producer())) arrows.push_back({boxes[&value->producer()], shape_text(value->type)});
    }
    return arrows;
  };
  for (const Value* input : model.graph->inputs()) {
    boxes[&input->producer()] = sketch.size();
    sketch.push_back({input->producer().name(), dtype_text(input->type), Input});
  }
  for (const Node& node : model.graph->nodes()) {
    if (node.as<Constant>()) continue;
    boxes[&node] = sketch.size();
    sketch.push_back(
        {node.name(), std::string(node.op().name()), role_of(node.op().name()), arrows_from(node.inputs())});
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    Value* output = model.graph->outputs()[i];
    sketch.push_back({model.outputs[i].name, dtype_text(output->type), Output, arrows_from({output})});
  }
  return sketch;
}

}  // namespace thaw::tools
