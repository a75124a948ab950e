#include "core/limits.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/control_group.h"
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

}  // namespace

void set_limit(Limits& limits, std::string_view name, std::int64_t value) {
  const auto* field = std::ranges::find(kFields, name, &Field::name);
  if (field == kFields.end()) {
    std::vector<std::string_view> names(kFields.size());
    std::ranges::transform(kFields, names.begin(), &Field::name);
    fail(ErrorKind::BadInput, "there is no limit '{}'; there are {}", name, join(names, ", "));
  }
  limits.*field->member = value;
  check_limits(limits);
}

void check_limits(const Limits& limits) {
  for (const Field& field : kFields)
    require(limits.*field.member >= 0, ErrorKind::BadInput, "the limit {} is negative", field.name);
}

std::int64_t usable_memory() {
  static const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(machine, group_limits().memory_bytes.value_or(machine));
}

}  // namespace thaw
