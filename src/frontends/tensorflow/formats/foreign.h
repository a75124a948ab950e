#pragma once

#include <string_view>

namespace thaw::tf {

/// If a file that is none of TensorFlow's is known by its beginning and its end, says what it is and what to do.
void refuse_foreign_file(std::string_view head, std::string_view tail);

}  // namespace thaw::tf
