#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "graph/graph.h"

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
  /// How far each seeded random op has gone through its sequence, by its id.
  std::map<int64_t, std::uint64_t> random_positions;
};

}  // namespace thaw::runtime
