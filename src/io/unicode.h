#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace thaw::io {

void append_utf8(std::uint32_t code, std::string& text);

/// Whether text that begins so needs as_utf8. UTF-16 without a byte order mark is known by its mostly Latin letters.
bool needs_recoding(std::string_view head);

/// Text as Windows programs save it, in UTF-8 and without its byte order mark. Other bytes stay as they are.
std::string as_utf8(std::string bytes);

}  // namespace thaw::io
