#pragma once

#include <string_view>

namespace thaw::opencl {

/// The text of a file in this folder, such as "copy.cl". The build embeds them.
std::string_view kernel_source(std::string_view file);

}  // namespace thaw::opencl
