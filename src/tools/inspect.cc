#include "tools/inspect.h"

#include <algorithm>

#include "api/load.h"
#include "core/concerning.h"
#include "ops/control.h"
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

void note_refusals_in_branches(const Graph& graph, Overview& overview) {
  for (const Node& node : graph.nodes()) {
    for (const auto& region : node.regions()) note_refusals_in_branches(*region, overview);
    const auto* refusal = node.as<ops::Refusal>();
    if (refusal == nullptr) continue;
    if (overview.branch_refusal.empty())
      overview.branch_refusal = text("at '{}', {}", node.name(), refusal->error.what());
    for (const auto& [op, count] : refusal->unsupported)
      overview.unsupported[op] = std::max(overview.unsupported[op], count);
  }
}

std::vector<TensorInfo> inputs_that_are_read(const frontends::Trace& trace) {
  std::vector<bool> is_read(trace.size());
  for (const frontends::TracedNode& node : trace) {
    for (const frontends::TracedOutput& input : node.inputs) is_read[input.node] = true;
  }
  std::vector<TensorInfo> inputs;
  for (size_t i = 0; i < trace.size(); ++i) {
    const frontends::TracedNode& node = trace[i];
    if (node.is_fed && is_read[i] && !node.outputs.empty())
      inputs.push_back({node.name, node.outputs[0].dtype, node.outputs[0].partial_shape()});
  }
  return inputs;
}

std::string run_line(const std::filesystem::path& path, const LoadOptions& options, const Model::Impl& model,
                     const std::vector<TensorInfo>& inputs) {
  std::string line = "thaw run " + shell_word(path.string());
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) line += text(" {} {}", option, shell_word(value));
  };
  add("--config", options.config.string());
  add("--checkpoint", options.checkpoint.string());
  add("--assets", options.assets.string());
  add("--signature", options.signature);
  add("--tags", join(options.tags, ","));
  for (const auto& [name, shape] : options.shapes) add("--shape", name + "=" + join(shape, ","));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo input = i < model.inputs.size() ? with_likely_channels(model, i) : inputs[i];
    const std::string numbered = inputs.size() > 1 ? text("input{}", i + 1) : "input";
    const std::string other = numbered + (input.dtype == DType::String ? ".bin" : ".npy");
    add("--input", input.name + "=" + (looks_like_picture(input) ? "picture.jpg" : other));
  }
  for (const TensorInfo& output : model.outputs) add("--output", output.name);
  return line;
}

/// Notes the outputs' names, or that the user has to choose them.
bool note_outputs(const frontends::Importer& importer, const LoadOptions& options, Overview& overview) {
  try {
    for (const std::string& name : importer.output_names(options)) overview.outputs.push_back({name});
    return true;
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    if (!options.inputs.empty() || !options.outputs.empty() || !options.shapes.empty() || !options.signature.empty())
      throw;
    overview.refusal = error.what();
    return false;
  }
}

}  // namespace

Overview inspect(const std::filesystem::path& path, const LoadOptions& options, bool simplified) {
  std::unique_ptr<frontends::Importer> importer = open_within_limits({path}, options);
  Overview overview{importer->describe()};
  if (simplified) overview.op_counts.clear();
  const bool has_outputs = concerning(path.string(), [&] { return note_outputs(*importer, options, overview); });

  frontends::Trace trace;
  std::shared_ptr<const Model::Impl> model;
  try {
    if (has_outputs) model = build_model(std::move(importer), {.options = options, .trace = &trace}, Simplify::Yes);
  } catch (const Error& error) {
    if (const auto* known = dynamic_cast<const frontends::Untranslatable*>(&error))
      overview.unsupported = known->unsupported;
    overview.refusal = error.what();
    overview.is_faulty = overview.unsupported.empty();
  }
  for (const frontends::TracedNode& node : trace) overview.parameters += node.parameters;
  if (!simplified) overview.sketch = sketch_of(trace);
  if (!simplified && !overview.keras_version.empty()) overview.layers = trace;
  if (!model) {
    require(!simplified, "{}: {}", path.string(), overview.refusal);
    overview.inputs = inputs_that_are_read(trace);
    return overview;
  }
  overview.inputs = model->inputs;
  note_refusals_in_branches(*model->graph, overview);
  for (const TensorInfo& input : overview.branch_refusal.empty() ? overview.inputs : inputs_that_are_read(trace)) {
    if (std::ranges::count(model->inputs, input.name, &TensorInfo::name) == 0) overview.inputs.push_back(input);
  }
  overview.outputs = model->outputs;
  overview.flops = count_flops(*model);
  overview.run_line = run_line(path, options, *model, overview.inputs);
  if (simplified) {
    count_ops(*model->graph, overview.op_counts);
    overview.sketch = sketch_of(*model);
  }
  return overview;
}

}  // namespace thaw::tools
