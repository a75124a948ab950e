#include "api/load.h"

#include "core/concerning.h"
#include "frontends/registry/registry.h"
#include "ops/control.h"
#include "passes/simplify.h"

namespace thaw {
namespace {

TensorInfo info_of(const std::string& name, const Type& type) { return {name, type.dtype, type.partial_shape()}; }

/// Lists the inputs, and drops those that turned out not to be needed.
void describe_inputs(const std::vector<frontends::ImportedInput>& inputs, Model::Impl& model) {
  std::vector<bool> unneeded(model.graph->inputs().size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = *model.graph->inputs()[i];
    unneeded[i] = input.uses().empty();
    const std::optional<size_t> place = unneeded[i] ? std::nullopt : std::optional(model.inputs.size());
    model.feeds[inputs[i].name] = place;
    for (const std::string& spelling : inputs[i].spellings) model.feeds.emplace(spelling, place);
    if (place) model.inputs.push_back(info_of(inputs[i].name, input.type));
  }
  model.graph->remove_inputs(unneeded);
}

void fill(Model::Impl& model, frontends::Imported imported, Simplify simplify) {
  model.graph = std::move(imported.graph);
  if (simplify == Simplify::Yes) passes::simplify(*model.graph);
  model.graph->collect_garbage();
  for (const Node& node : model.graph->nodes()) {
    if (const auto* refusal = node.as<ops::Refusal>())
      throw frontends::Untranslatable(refusal->error.kind(), refusal->error.what(), refusal->unsupported);
  }
  describe_inputs(imported.inputs, model);
  for (size_t i = 0; i < imported.outputs.size(); ++i) {
    model.outputs.push_back(info_of(imported.outputs[i], model.graph->outputs()[i]->type));
  }
  model.variables = std::move(imported.variables);
}

}  // namespace

frontends::ModelData in_memory(std::span<const std::byte> bytes, std::span<const std::byte> config) {
  const auto as_text = [](std::span<const std::byte> part) {
    return std::string_view(reinterpret_cast<const char*>(part.data()), part.size());
  };
  return {.bytes = as_text(bytes), .config = as_text(config)};
}

std::unique_ptr<frontends::Importer> open_within_limits(const frontends::ModelData& data, const LoadOptions& options) {
  return Budget(options.limits).govern([&] { return frontends::open_model(data, options); });
}

std::shared_ptr<Model::Impl> build_model(std::shared_ptr<frontends::Importer> importer,
                                         const frontends::ImportRequest& request, Simplify simplify) {
  Budget budget(request.options.limits);
  return budget.govern([&] {
    frontends::Imported imported = importer->import(request);
    importer.reset();
    const auto model = std::make_shared<Model::Impl>();
    fill(*model, std::move(imported), simplify);
    if (request.weights) request.weights->share_constants(*model->graph);
    model->limits = request.options.limits;
    model->held_bytes = budget.held();
    return model;
  });
}

std::shared_ptr<Model::Impl> build_model_of(const std::filesystem::path& path,
                                            std::shared_ptr<frontends::Importer> importer,
                                            const frontends::ImportRequest& request, SharedRanges ranges) {
  const auto build = [&] { return build_model(std::move(importer), request, Simplify::Yes); };
  const std::shared_ptr<Model::Impl> model = path.empty() ? build() : concerning(path.native(), build);
  if (!path.empty()) model->origin = path.native() + ": ";
  model->path = path;
  model->options = request.options;
  model->ranges = std::move(ranges);
  return model;
}

}  // namespace thaw
