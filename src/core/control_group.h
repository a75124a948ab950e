#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace thaw {

/// What a container allows: the least that the process's control groups, or those above them, state.
struct GroupLimits {
  std::optional<std::int64_t> memory_bytes;
  /// The quota of CPU time, rounded up to whole cores.
  std::optional<std::int64_t> cores;
};

/// Reads cgroup v1 and v2, with `root` in place of the file system's. A file that is absent or garbled sets no limit.
GroupLimits read_group_limits(const std::filesystem::path& root);

/// Those of this process, as they were when first asked for.
const GroupLimits& group_limits();

}  // namespace thaw
