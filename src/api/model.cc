#include "api/load.h"
#include "core/concerning.h"

namespace thaw {

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return reporting_memory([&] {
    require(!path.empty(), ErrorKind::BadInput, "the model's path is empty");
    return Model(build_model_of(path, open_within_limits({path}, options), {options}));
  });
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options, std::span<const std::byte> config) {
  return reporting_memory(
      [&] { return Model(build_model_of({}, open_within_limits(in_memory(bytes, config), options), {options})); });
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }

}  // namespace thaw
