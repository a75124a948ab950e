#pragma once

#include <string>

#include "tools/drawing/sketch.h"

namespace thaw::tools {

/// In Graphviz's language. A name scope is a frame around its nodes, or one box where they would only be clutter.
std::string to_dot(const Sketch& sketch);

}  // namespace thaw::tools
