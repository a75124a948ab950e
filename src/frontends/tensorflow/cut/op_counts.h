#pragma once

#include <map>
#include <string>

#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// How many nodes of each op type the graph has, and the functions that it calls. Those that only save and restore its
/// variables are left out.
std::map<std::string, int64_t> count_ops(const Source& source);

}  // namespace thaw::tf
