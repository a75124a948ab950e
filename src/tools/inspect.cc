#include "tools/inspect.h"

#include <algorithm>

#include "api/load.h"
#include "core/concerning.h"
#include "frontends/tensorflow/import.h"
#include "frontends/tensorflow/opencv/dialect.h"
#include "tools/pictures/layout.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Counts = std::map<std::string, int64_t>;

void count_ops(const Graph& graph, Counts& counts) {
  for (const Node& node : graph.nodes()) {
    if (node.as<Constant>() == nullptr) ++counts[std::string(node.op().name())];
    for (const auto& region : node.regions()) count_ops(*region, counts);
  }
}

std::string as_spelled(const std::string& op) {
  return op.starts_with(tf::opencv::kPrefix) ? op.substr(tf::opencv::kPrefix.size()) : op;
}

Counts count_ops(const tf::Source& source) {
  Counts counts;
  for (const tf::SourceNode& node : source.nodes) ++counts[as_spelled(node.op)];
  for (const auto& entry : source.library) {
    for (const tf::SourceNode& node : entry.second.nodes) ++counts[as_spelled(node.op)];
  }
  return counts;
}

/// Scalars and wide integers are settings and shapes, not weights.
int64_t count_parameters(const tf::Trace& trace) {
  int64_t total = 0;
  for (const tf::TracedNode& node : trace) {
    const bool is_stored =
        as_spelled(node.op) == "Const" || node.op == "VarHandleOp" || node.op == "Variable" || node.op == "VariableV2";
    if (!is_stored || node.outputs.empty()) continue;
    const Type& type = node.outputs[0];
    const bool is_weight = is_float(type.dtype) || type.dtype == DType::Int8 || type.dtype == DType::UInt8;
    if (is_weight && type.shape() && type.rank() > 0) total += element_count(*type.shape());
  }
  return total;
}

std::vector<TensorInfo> inputs_that_are_read(const tf::Trace& trace) {
  std::vector<bool> is_read(trace.size());
  for (const tf::TracedNode& node : trace) {
    for (const tf::Edge& input : node.inputs) is_read[input.node] = true;
  }
  std::vector<TensorInfo> inputs;
  for (size_t i = 0; i < trace.size(); ++i) {
    const tf::TracedNode& node = trace[i];
    if (node.is_fed && is_read[i] && !node.outputs.empty())
      inputs.push_back({node.name, node.outputs[0].dtype, node.outputs[0].partial_shape()});
  }
  return inputs;
}

std::string run_line(const std::filesystem::path& path, const LoadOptions& options, const Model::Impl& model) {
  std::string line = "thaw run " + shell_word(path.string());
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) line += text(" {} {}", option, shell_word(value));
  };
  add("--config", options.config.string());
  add("--checkpoint", options.checkpoint.string());
  add("--signature", options.signature);
  add("--tags", join(options.tags, ","));
  for (const auto& [name, shape] : options.shapes) add("--shape", name + "=" + join(shape, ","));
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const TensorInfo input = with_likely_channels(model, i);
    const std::string numbered = model.inputs.size() > 1 ? text("input{}", i + 1) : "input";
    const std::string other = numbered + (input.dtype == DType::String ? ".bin" : ".npy");
    add("--input", input.name + "=" + (looks_like_picture(input) ? "picture.jpg" : other));
  }
  for (const TensorInfo& output : model.outputs) add("--output", output.name);
  return line;
}

/// Notes the outputs' names, or that the user has to choose them.
std::optional<tf::Endpoints> note_endpoints(const tf::Source& source, const LoadOptions& options, Overview& overview) {
  try {
    tf::Endpoints endpoints = tf::find_endpoints(source, options);
    for (const tf::Endpoint& fetch : endpoints.fetches) overview.outputs.push_back({fetch.name});
    return endpoints;
  } catch (const Error& error) {
    if (!options.inputs.empty() || !options.outputs.empty() || !options.shapes.empty() || !options.signature.empty())
      throw;
    overview.refusal = error.what();
    return std::nullopt;
  }
}

}  // namespace

Overview inspect(const std::filesystem::path& path, const LoadOptions& options, bool simplified) {
  tf::Source source = read_source(path, options);
  Overview overview{.format = source.format,
                    .is_text = source.is_text,
                    .tensorflow_version = source.tensorflow_version,
                    .graph_version = source.producer,
                    .signatures = source.signatures};
  if (!simplified) overview.ops = count_ops(source);
  const auto endpoints = concerning(path.string(), [&] { return note_endpoints(source, options, overview); });

  tf::Trace trace;
  std::shared_ptr<const Model::Impl> model;
  try {
    if (endpoints) model = build_model(std::move(source), options, Simplify::Yes, &*endpoints, &trace);
  } catch (const Error& error) {
    if (const auto* known = dynamic_cast<const tf::Untranslatable*>(&error)) overview.unsupported = known->unsupported;
    overview.refusal = error.what();
    overview.is_faulty = overview.unsupported.empty();
  }
  overview.parameters = count_parameters(trace);
  if (!simplified) overview.sketch = sketch_of(trace);
  if (!model) {
    require(!simplified, "{}: {}", path.string(), overview.refusal);
    overview.inputs = inputs_that_are_read(trace);
    return overview;
  }
  overview.inputs = model->inputs;
  overview.outputs = model->outputs;
  overview.flops = count_flops(*model);
  overview.run_line = run_line(path, options, *model);
  if (simplified) {
    count_ops(*model->graph, overview.ops);
    overview.sketch = sketch_of(*model);
  }
  return overview;
}

}  // namespace thaw::tools
