#pragma once

#include "frontends/tensorflow/translate/table.h"
#include "ops/hash_table.h"

namespace thaw::tf {

/// What the table at this input holds, for a translator that takes bindings. Refuses a table that can change.
std::shared_ptr<const ops::LookupTable> fixed_table(Context& c, size_t input);

}  // namespace thaw::tf
