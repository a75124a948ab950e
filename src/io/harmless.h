#pragma once

#include <string>
#include <string_view>

namespace thaw::io {

/// Valid UTF-8, in which stray bytes and every control character but the line feed are spelled out, so that a name
/// cannot steer a terminal or spoil a file.
std::string harmless(std::string_view raw);

}  // namespace thaw::io
