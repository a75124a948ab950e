#pragma once

#include <string_view>

#include "frontends/tensorflow/translate/table.h"

// The ops that read a checkpoint. Only the program that loads a model has them.
namespace thaw::tf {

inline bool is_restore(std::string_view op) { return op == "Restore" || op == "RestoreSlice" || op == "RestoreV2"; }

Results translate_restore(Context& context);

}  // namespace thaw::tf
