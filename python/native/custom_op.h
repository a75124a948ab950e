#pragma once

#include "arrays.h"
#include "thaw/custom_op.h"

namespace thaw::python {

/// What a custom op raised. It is no std::exception, since the engine would turn that into an Error of its own.
struct Raised {
  nb::python_error error;
};

/// Wraps a thaw.CustomOp. The result may be called and dropped by any thread, without the GIL.
CustomOp to_custom_op(nb::handle op);

}  // namespace thaw::python
