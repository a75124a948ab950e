#pragma once

#include <vector>

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

struct LoopHalves {
  /// Gives the predicate, and then those of its values that the body reads.
  Body condition;
  /// Takes the loop's values, and then those further results.
  Body body;
};

/// Splits the nodes of a loop of Switch and Merge. There the body may read any node of the condition, which runs once a
/// step, and must not run again in case it writes a variable or draws a random number.
LoopHalves split_loop(Body nodes, Edge predicate, std::vector<Edge> next_values);

}  // namespace thaw::tf
