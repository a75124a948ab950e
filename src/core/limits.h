#pragma once

#include <cstdint>
#include <string_view>

#include "thaw/limits.h"

namespace thaw {

/// Sets the field of this name. Refuses an unknown name and a negative value.
void set_limit(Limits& limits, std::string_view name, std::int64_t value);

/// Refuses a negative limit.
void check_limits(const Limits& limits);

/// The memory of the machine, or of the process's control group if that has less.
std::int64_t usable_memory();

}  // namespace thaw
