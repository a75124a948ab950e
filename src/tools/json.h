#pragma once

// What `--json` prints. Scripts rely on these keys.

#include <string>

#include "tools/bench.h"
#include "tools/inspect.h"

namespace thaw::tools {

std::string to_json(const Overview& overview);
std::string to_json(const Benchmark& benchmark);

}  // namespace thaw::tools
