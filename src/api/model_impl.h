#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/int8.h"
#include "api/variable_store.h"
#include "backends/registry/registry.h"
#include "core/budget.h"
#include "frontends/importer.h"
#include "graph/graph.h"
#include "thaw/module.h"

namespace thaw {

struct Model::Impl {
  static Model publish(std::shared_ptr<const Impl> impl) { return Model(std::move(impl)); }
  /// For work on this model.
  Budget budget() const { return Budget(limits, held_bytes); }
  /// A model that runs another graph with the same inputs and variables. Its outputs are called "0", "1", ...
  Model with_graph(std::unique_ptr<Graph> other) const;
  /// To standard error.
  void warn(std::string_view message) const;
  bool has_state() const { return !variables.read.empty() || !variables.written.empty(); }

  /// "path: ", to put before an error; empty for a model from memory.
  std::string origin;
  /// What it was loaded from. The path is empty for a model from memory.
  std::filesystem::path path;
  LoadOptions options;
  /// The portable graph. It takes `inputs` and then the variables that it reads, and gives `outputs` and then those
  /// that it writes.
  std::unique_ptr<Graph> graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  frontends::ImportedVariables variables;
  /// Every spelling under which a tensor may be fed, with its place among the inputs unless it is not needed.
  std::map<std::string, std::optional<size_t>> feeds;
  Limits limits;
  /// The bytes of its constants, which count against the limits of each session.
  int64_t held_bytes = 0;
  /// Null where none were given.
  SharedRanges ranges;
  std::shared_ptr<Int8Graph> int8_graph = std::make_shared<Int8Graph>();

  // All the models of a module have these in common.
  std::shared_ptr<backends::PackedWeights> packed_weights = backends::make_packed_weights();
  std::shared_ptr<VariableStore> shared_variables = std::make_shared<VariableStore>();

  /// Null for a model that was loaded alone.
  std::shared_ptr<Module::Impl> module;
  Cut cut;
};

}  // namespace thaw
