#include "core/limits.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <vector>

#include "core/error.h"

namespace thaw {
namespace {

struct Field {
  std::string_view name;
  std::int64_t Limits::*member;
};

constexpr auto kFields = std::to_array<Field>({{"nodes", &Limits::nodes},
                                               {"nesting", &Limits::nesting},
                                               {"tensor_bytes", &Limits::tensor_bytes},
                                               {"memory_bytes", &Limits::memory_bytes},
                                               {"folding", &Limits::folding},
                                               {"loop_steps", &Limits::loop_steps}});

/// The least of the numbers in the files of this name, in a control group and in those above it.
std::int64_t least_in_groups(std::string_view root, std::string group, std::string_view file) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (;; group.erase(group.rfind('/'))) {
    std::ifstream stream(text("{}{}/{}", root, group, file));
    if (std::int64_t bytes = 0; stream >> bytes) least = std::min(least, bytes);
    if (group.find('/') == std::string::npos) return least;
  }
}

std::int64_t measure_memory() {
  std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) bytes = std::min(bytes, least_in_groups("/sys/fs/cgroup", group, "memory.max"));
    if (line.find(":memory:") != std::string::npos)
      bytes = std::min(bytes, least_in_groups("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  return bytes;
}

}  // namespace

void set_limit(Limits& limits, std::string_view name, std::int64_t value) {
  const auto* field = std::ranges::find(kFields, name, &Field::name);
  if (field == kFields.end()) {
    std::vector<std::string_view> names(kFields.size());
    std::ranges::transform(kFields, names.begin(), &Field::name);
    fail("there is no limit '{}'; there are {}", name, join(names, ", "));
  }
  limits.*field->member = value;
  check_limits(limits);
}

void check_limits(const Limits& limits) {
  for (const Field& field : kFields) require(limits.*field.member >= 0, "the limit {} is negative", field.name);
}

std::int64_t usable_memory() {
  static const std::int64_t bytes = measure_memory();
  return bytes;
}

}  // namespace thaw
