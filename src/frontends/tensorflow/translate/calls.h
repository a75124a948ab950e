#pragma once

#include <functional>

#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {

/// Translates something that takes arguments into a scope, and gives its results.
using Callee = std::function<Bindings(Scope&, const Bindings&)>;

/// The results of one of the two. Where the condition is constant, the other is not translated.
Bindings emit_if(Scope& scope, Binding condition, const Callee& then, const Callee& otherwise, const Bindings& given);

}  // namespace thaw::tf
