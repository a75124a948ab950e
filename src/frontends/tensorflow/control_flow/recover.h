#pragma once

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

/// The attribute of an Identity that was a RefSwitch or the like, so that a variable may be written through it.
constexpr std::string_view kPassesReference = "_passes_reference";

/// Turns Switch and Merge into If or Case, and Enter, NextIteration and Exit into While, as TensorFlow 2 would have
/// written them. The translators then know only one kind of control flow.
Body recover_control_flow(Body body);

}  // namespace thaw::tf
