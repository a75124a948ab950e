#pragma once

#include <string>
#include <vector>

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

/// A node of the file, as the translation met it. Calls are inlined; a loop or a branch is one node.
struct TracedNode {
  /// With the scopes of the calls that led to it.
  std::string name;
  std::string op;
  std::vector<Edge> inputs;
  /// Without content. Empty where the node, or one before it, could not be translated.
  std::vector<Type> outputs;
  /// The attributes that its translator asked for.
  Attrs::Names asked_attributes;
  bool is_fed = false;
  bool is_fetched = false;
  bool is_unsupported = false;
};

/// Each node comes after those that it reads. It serves to describe a model, even one that cannot run.
using Trace = std::vector<TracedNode>;

}  // namespace thaw::tf
