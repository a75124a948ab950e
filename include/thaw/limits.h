#pragma once

#include <cstdint>

namespace thaw {

/// What a model may ask for, at load and in each of its sessions. Asking for more is an Error that names the limit.
struct Limits {
  /// The nodes that the outputs need, where a function's count anew at each call.
  std::int64_t nodes = 1'000'000;
  /// How deep calls, branches and loops lie inside each other.
  std::int64_t nesting = 100;
  /// The bytes of one tensor.
  std::int64_t tensor_bytes = std::int64_t{8} << 30;
  /// The bytes of all the tensors that a load or a session holds. 0 is nine tenths of the machine's or the container's.
  std::int64_t memory_bytes = 0;
  /// The arithmetic on constants that a load or a plan does ahead of time. More is no error, but is left to each run.
  std::int64_t folding = 2'000'000'000;
  /// The steps of all loops in one run.
  std::int64_t loop_steps = 5'000'000;
};

}  // namespace thaw
