#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frontends/trace.h"
#include "thaw/model.h"

namespace thaw::tools {

struct Arrow {
  size_t from = 0;
  /// What is known of the tensor's shape.
  std::string shape;
};

struct Box {
  /// The later, the more it matters in a group.
  enum class Role : std::uint8_t { Plain, Layer, Unsupported, Input, Output };

  std::string name;
  std::string op;
  Role role = Role::Plain;
  std::vector<Arrow> inputs;
};

/// The nodes worth drawing: those that depend on an input. Weights, and what is computed from them, are left out.
using Sketch = std::vector<Box>;

Sketch sketch_of(const frontends::Trace& trace);
Sketch sketch_of(const Model::Impl& model);

}  // namespace thaw::tools
