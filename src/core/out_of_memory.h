#pragma once

#include <cstddef>

namespace thaw {

/// For memory that the system has refused. Under a Budget it throws Halt, so that no handler that puts an Error off can
/// build a passing shortage into a model. Elsewhere it throws Error.
[[noreturn]] void out_of_memory(std::size_t bytes);

}  // namespace thaw
