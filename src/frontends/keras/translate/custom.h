#pragma once

#include "frontends/keras/translate/context.h"

namespace thaw::keras {

/// The op gets the call's tensors and then the layer's weights as its inputs, and the config as its attributes.
Signals call_custom_op(Context& context, const CustomOp& op, const Arguments& arguments, const Signals& tensors);

/// For a function that the config names, such as an activation.
Expr call_custom_function(const std::string& name, const CustomOp& op, Expr x);

}  // namespace thaw::keras
