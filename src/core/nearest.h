#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace thaw {

/// "The nearest names are 'a', 'b', 'c'", for a name that is not among the candidates.
std::string nearest_names(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace thaw
