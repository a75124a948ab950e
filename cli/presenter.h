#pragma once

#include "job.h"
#include "tools/json.h"
#include "tools/labels.h"

namespace thaw::cli {

/// Does with a run's results what the options of `run` ask for.
class Presenter {
 public:
  /// Refuses at once what cannot work for this model.
  Presenter(const Arguments& arguments, const Model& model);

  /// Writes the files, and returns what is to be printed.
  tools::FileReport present(const Tensors& results, const FedFile& source) const;

 private:
  void save(const Tensors& results, const FedFile& source, const std::filesystem::path& target) const;
  void draw(const tools::Findings& findings, const FedFile& source) const;

  const Arguments& arguments_;
  tools::Labels labels_;
  mutable bool has_doubted_labels_ = false;
};

}  // namespace thaw::cli
