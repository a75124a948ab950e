#pragma once

#include <variant>

#include "config/options.h"

namespace thaw::serve {

/// The options, with the files that the flags name read into them. Or else an exit status, once the help or a mistake
/// has been printed. Throws Error for a bad file.
std::variant<Options, int> parse_flags(int count, char** words);

}  // namespace thaw::serve
