#pragma once

#include <cstddef>

namespace thaw::tf {

/// For an output that a function reads by a name whose place among the node's outputs is not known. No node has it.
constexpr std::size_t kUnknownPort = std::size_t{1} << 30U;

}  // namespace thaw::tf
