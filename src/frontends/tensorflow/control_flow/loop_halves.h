#pragma once

#include <vector>

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

struct LoopHalves {
  /// Gives the condition, and then what the step reads of its work.
  Body test;
  /// Takes the loop's values, and then those further results.
  Body step;
};

/// Parts the nodes of a loop of Switch and Merge. There the step may read any node of the test, which runs only once,
/// and must not run again in case it writes a variable or draws a random number.
LoopHalves split_loop(Body nodes, Edge condition, std::vector<Edge> next_values);

}  // namespace thaw::tf
