#include "api/load.h"
#include "api/module_impl.h"
#include "core/concerning.h"

namespace thaw {
namespace {

std::shared_ptr<Module::Impl> open_module(const frontends::ModelData& data, const LoadOptions& options) {
  require(options.signature.empty() && options.inputs.empty() && options.outputs.empty() && options.shapes.empty(),
          ErrorKind::BadInput, "a module is opened whole: name the signature, inputs, outputs and shapes in a Cut");
  return std::make_shared<Module::Impl>(data.path, options, open_within_limits(data, options), read_ranges(options));
}

}  // namespace

Module::Impl::Impl(std::filesystem::path path, LoadOptions options, std::unique_ptr<frontends::Importer> importer,
                   SharedRanges ranges, std::shared_ptr<VariableStore> variables)
    : path(std::move(path)),
      options(std::move(options)),
      importer(std::move(importer)),
      description(this->importer->describe()),
      ranges_(std::move(ranges)),
      variables_(std::move(variables)) {}

Model Module::Impl::model(const Cut& cut, std::set<std::string> changing) {
  LoadOptions with_cut = options;
  with_cut.signature = cut.signature;
  with_cut.inputs = cut.inputs;
  with_cut.outputs = cut.outputs;
  with_cut.shapes = cut.shapes;
  frontends::Trace nodes;
  frontends::Trace* const trace = cut.targets.empty() ? nullptr : &nodes;
  const std::scoped_lock lock(cutting_);
  changing.merge(variables_->written_names());
  const std::shared_ptr<Model::Impl> model =
      build_model_of(path, importer, {with_cut, cut.targets, std::move(changing), &weights_, trace}, ranges_);
  // An import passes over an op that no output or variable needs, but a target is run for whatever it does.
  for (const frontends::TracedNode& node : nodes) {
    require(!node.is_unsupported, ErrorKind::Unsupported, "node '{}' is a {}, which thaw does not run", node.name,
            node.op);
  }
  model->packed_weights = packed_weights_;
  model->shared_variables = variables_;
  model->module = shared_from_this();
  model->cut = cut;
  return Model::Impl::publish(model);
}

Model load_with_signatures(const frontends::ModelData& data, const LoadOptions& options, SharedRanges ranges) {
  return reporting_memory([&] {
    std::unique_ptr<frontends::Importer> importer = open_within_limits(data, options);
    // A module would keep a frozen graph's weights a second time, as they are in the file.
    if (importer->describe().signatures.empty())
      return Model::Impl::publish(build_model_of(data.path, std::move(importer), {options}, ranges));
    return std::make_shared<Module::Impl>(data.path, options, std::move(importer), ranges)
        ->model({options.signature, options.inputs, options.outputs, options.shapes});
  });
}

Module Module::open(const std::filesystem::path& path, const LoadOptions& options) {
  return reporting_memory([&] {
    require(!path.empty(), ErrorKind::BadInput, "the model's path is empty");
    return Module(open_module({path}, options));
  });
}

Module Module::open(std::span<const std::byte> bytes, const LoadOptions& options, std::span<const std::byte> config) {
  return reporting_memory([&] { return Module(open_module(in_memory(bytes, config), options)); });
}

std::vector<std::string> Module::signatures() const {
  std::vector<std::string> names;
  for (const auto& entry : impl_->description.signatures) names.push_back(entry.first);
  return names;
}

Model Module::model(const Cut& cut) const {
  return reporting_memory([&] { return impl_->model(cut); });
}

}  // namespace thaw
