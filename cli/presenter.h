#pragma once

#include "job.h"
#include "tools/json.h"
#include "tools/labels.h"
#include "tools/tables/result_table.h"

namespace thaw::cli {

/// Refuses to save a table of results in the place of a file that is fed.
void refuse_overwriting(const std::filesystem::path& target, const std::filesystem::path& fed);

/// Does with a run's results what the options of `run` ask for.
class Presenter {
 public:
  /// Refuses at once what cannot work for this model.
  Presenter(const Arguments& arguments, const Model& model);

  /// Writes the files, and returns what is to be printed.
  tools::FileReport present(const Tensors& feeds, const Tensors& results, const FedFile& source) const;
  /// The classes or boxes that are asked for, or else the outputs.
  tools::FileReport interpret(const Tensors& results, const FedFile& source) const;
  /// The CSV rows of a run's examples, each after `file` if there is one.
  std::string csv_rows(tools::ResultTable& table, const Tensors& results, int64_t examples, const FedFile& source,
                       const std::optional<std::string>& file) const;

 private:
  void save(const Tensors& results, const FedFile& source, const std::filesystem::path& target) const;
  void draw(const tools::Findings& findings, const FedFile& source) const;

  const Arguments& arguments_;
  const Model& model_;
  tools::Labels labels_;
  mutable bool has_doubted_labels_ = false;
};

}  // namespace thaw::cli
