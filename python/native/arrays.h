// Between NumPy's arrays and tensors. The rare kinds take a detour through thaw/_arrays.py.

#pragma once

#include <nanobind/nanobind.h>

#include "thaw/tensor.h"

namespace thaw::python {

namespace nb = nanobind;

/// A view of the array where its elements lie in row-major order, else of a copy. It takes whatever NumPy does.
Tensor to_tensor(nb::handle value);
/// An array that shares the elements, and keeps them alive if the tensor owns them.
nb::object to_array(Tensor tensor);

DType dtype_named(std::string_view name);

}  // namespace thaw::python
