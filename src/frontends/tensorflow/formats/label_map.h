#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace thaw::tf {

/// The names of the classes by number, if this text is a label map of the Object Detection API.
std::optional<std::map<std::int64_t, std::string>> parse_label_map(std::string_view content);

}  // namespace thaw::tf
