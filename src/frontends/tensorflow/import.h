#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/trace.h"
#include "graph/graph.h"

namespace thaw::tf {

struct Imported {
  /// Its inputs are the feeds and then the state; its outputs are the fetches and then the next state.
  std::unique_ptr<Graph> graph;
  std::vector<Feed> feeds;
  std::vector<std::string> fetches;
  /// The saved values of the variables that a run writes.
  std::vector<Tensor> state;
};

struct Untranslatable : Error {
  Untranslatable(const std::string& message, std::map<std::string, int64_t> unsupported)
      : Error(message), unsupported(std::move(unsupported)) {}

  /// How many nodes of each unsupported op the outputs need.
  std::map<std::string, int64_t> unsupported;
};

/// Cuts the source at the endpoints, and translates what is left. Refuses, in one message, all that stands in the
/// way. `trace` is filled even then.
Imported import_model(const Source& source, const Endpoints& endpoints, const LoadOptions& options, Trace* trace);

}  // namespace thaw::tf
