#pragma once

#include <functional>

#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {

/// Translates something that takes arguments into a scope, and gives its results.
using Callee = std::function<Symbols(Scope&, const Symbols&)>;

/// The results of one of the two. Where the condition is constant, the other is not translated.
Symbols emit_if(Scope& scope, Symbol condition, const Callee& then, const Callee& otherwise, const Symbols& given);

}  // namespace thaw::tf
