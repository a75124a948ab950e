#include "api/load.h"
#include "api/module_impl.h"
#include "core/concerning.h"

namespace thaw {
namespace {

std::shared_ptr<Module::Impl> open_module(const frontends::ModelData& data, const LoadOptions& options) {
  require(options.signature.empty() && options.inputs.empty() && options.outputs.empty() && options.shapes.empty(),
          ErrorKind::BadInput, "a module is opened whole: name the signature, inputs, outputs and shapes in a Cut");
  return std::make_shared<Module::Impl>(data, options);
}

}  // namespace

Module::Impl::Impl(const frontends::ModelData& data, const LoadOptions& options)
    : path(data.path), options(options), importer(open_model(data, options)), description(importer->describe()) {}

Model Module::Impl::model(const Cut& cut) {
  LoadOptions with_cut = options;
  with_cut.signature = cut.signature;
  with_cut.inputs = cut.inputs;
  with_cut.outputs = cut.outputs;
  with_cut.shapes = cut.shapes;
  const std::scoped_lock lock(cutting_);
  const std::shared_ptr<Model::Impl> model =
      build_model_of(path, importer, {with_cut, cut.targets, variables_->written_names(), &weights_});
  model->packed_weights = packed_weights_;
  model->shared_variables = variables_;
  model->module = shared_from_this();
  model->cut = cut;
  return Model::Impl::publish(model);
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
