#include "api/load.h"
#include "backends/cpu/backend.h"
#include "core/concerning.h"
#include "frontends/tensorflow/import.h"
#include "ops/control.h"
#include "passes/simplify.h"

namespace thaw {
namespace {

TensorInfo info_of(const std::string& name, const Type& type) { return {name, type.dtype, type.partial_shape()}; }

/// Lists the inputs, and drops those that turned out not to be needed.
void describe_inputs(const std::vector<tf::Feed>& feeds, Model::Impl& model) {
  std::vector<bool> unneeded(model.graph->inputs().size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Value& input = *model.graph->inputs()[i];
    unneeded[i] = input.uses().empty();
    const std::optional<size_t> place = unneeded[i] ? std::nullopt : std::optional(model.inputs.size());
    model.feeds[feeds[i].name] = place;
    for (const std::string& spelling : feeds[i].spellings) model.feeds.emplace(spelling, place);
    if (place) model.inputs.push_back(info_of(feeds[i].name, input.type));
  }
  model.graph->remove_inputs(unneeded);
}

void fill(Model::Impl& model, tf::Source source, const LoadOptions& options, Simplify simplify,
          const tf::Endpoints* endpoints, tf::Trace* trace) {
  tf::Imported imported =
      tf::import_model(source, endpoints ? *endpoints : tf::find_endpoints(source, options), options, trace);
  source = {};  // The graph is now the only owner of the weights, so each goes as soon as it is folded.

  model.graph = std::move(imported.graph);
  if (simplify == Simplify::Yes) passes::simplify(*model.graph);
  model.graph->collect_garbage();
  for (const Node& node : model.graph->nodes()) {
    if (const auto* refusal = node.as<ops::Refusal>()) throw Error(refusal->message);
  }
  describe_inputs(imported.feeds, model);
  for (size_t i = 0; i < imported.fetches.size(); ++i) {
    model.outputs.push_back(info_of(imported.fetches[i], model.graph->outputs()[i]->type));
  }
  model.initial_state = std::move(imported.state);
}

}  // namespace

std::shared_ptr<Model::Impl> build_model(tf::Source source, const LoadOptions& options, Simplify simplify,
                                         const tf::Endpoints* endpoints, tf::Trace* trace) {
  auto model = std::make_shared<Model::Impl>();
  Budget budget(options.limits);
  budget.govern([&] { fill(*model, std::move(source), options, simplify, endpoints, trace); });
  model->limits = options.limits;
  model->held_bytes = budget.held();
  model->cpu_weights = std::make_shared<cpu::WeightCache>();
  return model;
}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  tf::Source source = read_source(path, options);
  const auto model = concerning(path.string(), [&] { return build_model(std::move(source), options, Simplify::Yes); });
  model->origin = path.string() + ": ";
  return Model(model);
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options, std::span<const std::byte> config) {
  return Model(build_model(read_source(bytes, options, config), options, Simplify::Yes));
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }

}  // namespace thaw
