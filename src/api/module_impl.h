#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "api/model_impl.h"

namespace thaw {

struct Module::Impl : std::enable_shared_from_this<Impl> {
  /// The cut in the options is passed over. It may go on with the variables of an earlier form of the same graph.
  Impl(std::filesystem::path path, LoadOptions options, std::unique_ptr<frontends::Importer> importer,
       SharedRanges ranges = nullptr, std::shared_ptr<VariableStore> variables = std::make_shared<VariableStore>());

  /// The variables that have been written by now are state in it, and all others that it only reads are constants.
  /// Those that are `changing` are state in any case.
  Model model(const Cut& cut, std::set<std::string> changing = {});

  const std::filesystem::path path;
  const LoadOptions options;
  const std::shared_ptr<frontends::Importer> importer;
  const frontends::Description description;

 private:
  SharedRanges ranges_;
  std::mutex cutting_;
  frontends::WeightPool weights_;
  std::shared_ptr<backends::PackedWeights> packed_weights_ = backends::make_packed_weights();
  std::shared_ptr<VariableStore> variables_;
};

/// As Model::load, but where the file has signatures, the model is a cut of a module that gives the others.
Model load_with_signatures(const frontends::ModelData& data, const LoadOptions& options, SharedRanges ranges);

}  // namespace thaw
