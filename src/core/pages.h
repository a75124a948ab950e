#pragma once

#include <cstddef>

namespace thaw {

/// Asks the system to back this memory with huge pages, where they fit. Call it before the memory is first written.
void prefer_huge_pages(void* memory, size_t count);

}  // namespace thaw
