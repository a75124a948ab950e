// An operator's version says which of its options and dtypes it uses. A runtime that lacks that version refuses the
// file, where it would otherwise ignore them in silence.

#pragma once

#include "export/tflite/writer.h"

namespace thaw::exporting::tflite {

int32_t version_of(const Operator& op, const Subgraph& subgraph);

/// The first release of TensorFlow that runs all the file's operators, such as "2.5.0".
std::string first_runtime_for(const File& file);

}  // namespace thaw::exporting::tflite
