#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace thaw::io {

void append_utf8(std::uint32_t code, std::string& text);

/// Whether the bytes begin with the mark of UTF-8 or UTF-16 text.
bool has_byte_order_mark(std::string_view bytes);

/// Text as Windows programs save it, in UTF-8 and without its byte order mark. Bytes with no mark stay as they are.
std::string as_utf8(std::string bytes);

}  // namespace thaw::io
