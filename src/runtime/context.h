#pragma once

#include <chrono>
#include <functional>

#include "graph/graph.h"
#include "ops/random.h"

namespace thaw::runtime {

/// A piece of a step that does the work of many nodes on another device.
struct StepPart {
  std::string_view node;
  std::string_view op;
  std::string_view device;
  std::chrono::steady_clock::duration time;
};

/// What is told of each step that has run, other than If and While.
struct StepReport {
  const Node& node;
  Inputs inputs;
  Outputs outputs;
  std::chrono::steady_clock::duration time;
  /// Empty for a step that ran on the CPU.
  std::span<const StepPart> parts;
};

/// What all the steps of a run share.
struct RunContext {
  std::function<void(const StepReport&)> observer;
  ops::Random::Positions random_positions;
};

}  // namespace thaw::runtime
