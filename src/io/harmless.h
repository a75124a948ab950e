#pragma once

#include <string>
#include <string_view>

namespace thaw::io {

/// The bytes of the UTF-8 character that `text` begins with. 0 for a stray byte, and for a character that steers
/// instead of showing: a control, a line break, or a change of the writing direction.
std::size_t printable_length(std::string_view text);

/// One line of UTF-8, in which all that is not printable is spelled out, so that a name cannot steer a terminal or
/// spoil a file.
std::string harmless(std::string_view raw);

}  // namespace thaw::io
