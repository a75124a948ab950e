#pragma once

#include <string>
#include <vector>

#include "graph/type.h"

namespace thaw::frontends {

/// An output of a node of a Trace.
struct TracedOutput {
  size_t node = 0;
  size_t port = 0;
};

/// A node of the file, as the front end met it. Calls are inlined; a loop or a branch is one node.
struct TracedNode {
  /// With the scopes of the calls that led to it.
  std::string name;
  std::string op;
  std::vector<TracedOutput> inputs;
  /// Without content. Empty where the node, or one before it, could not be translated.
  std::vector<Type> outputs;
  /// The attributes that its translator asked for.
  std::vector<std::string> asked_attributes;
  /// How many weights it holds.
  int64_t parameters = 0;
  bool is_fed = false;
  bool is_fetched = false;
  bool is_unsupported = false;
};

/// Each node comes after those that it reads. It serves to describe a model, even one that cannot run.
using Trace = std::vector<TracedNode>;

}  // namespace thaw::frontends
