#pragma once

#include <string>
#include <vector>

#include "frontends/tensorflow/cut/call_tree.h"
#include "frontends/tensorflow/cut/cut.h"
#include "thaw/model.h"

namespace thaw::tf {

struct Endpoint {
  /// As the user spelled it.
  std::string name;
  /// As its graph or its function spells it.
  TensorName tensor;
  /// In the CallTree. 0 is the graph itself.
  size_t site = 0;
  const SourceNode* node = nullptr;
};

struct Feed : Endpoint {
  /// Every spelling that means this tensor.
  std::vector<std::string> spellings;
  /// False for a placeholder that the user did not ask for.
  bool is_named = false;
  /// As the options give it.
  PartialShape shape;
};

/// Where the graph is cut. The feeds are those that the options or the signature name, and then every other
/// input.
struct Endpoints {
  CallTree calls;
  std::vector<Feed> feeds;
  std::vector<Endpoint> fetches;
  std::vector<Endpoint> targets;
};

/// A placeholder, or the end of an input pipeline, which thaw never runs.
bool is_input(const SourceNode& node);

/// Resolves names and signature keys, and finds what the options leave open. Refuses a name that does not exist.
Endpoints find_endpoints(const Source& source, const LoadOptions& options, const std::vector<std::string>& targets);

/// The dtype of a fed tensor, and its shape as the options or a placeholder give it.
Type feed_type(const Source& source, const Feed& feed);

/// The tensors that the graph computes last, leaving aside what only saves, trains, checks or logs.
std::vector<Endpoint> likely_outputs(const Source& source);

}  // namespace thaw::tf
