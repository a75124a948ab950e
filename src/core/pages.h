#pragma once

#include <cstddef>

#include "thaw/tensor.h"

namespace thaw {

/// Asks the system to back this memory with huge pages, where they fit. Call it before the memory is first written.
void prefer_huge_pages(void* memory, size_t count);

/// As `uninitialized`, for a run's result. A large one takes the pages of an earlier result that has been dropped.
Tensor recycled_tensor(DType dtype, const Shape& shape);

}  // namespace thaw
