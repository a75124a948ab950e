// The linker's --wrap sends this program's calls of malloc and mmap here. Shared libraries get only operator new.
#include "allocation/failing_allocation.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace thaw {
namespace {

/// Negative where none is to fail.
std::atomic<std::int64_t> allocations_left = -1;
std::atomic<bool> failed = false;

bool must_fail() {
  if (allocations_left < 0 || allocations_left.fetch_sub(1) != 0) return false;
  failed = true;
  return true;
}

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

}  // namespace

FailingAllocation::FailingAllocation(std::int64_t earlier) {
  failed = false;
  allocations_left = earlier;
}

FailingAllocation::~FailingAllocation() { allocations_left = -1; }

bool FailingAllocation::has_failed() { return failed; }

}  // namespace thaw

extern "C" {

void* __real_malloc(size_t size);
void* __real_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset);

void* __wrap_malloc(size_t size) { return thaw::must_fail() ? nullptr : __real_malloc(size); }

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  return thaw::must_fail() ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
}

}  // extern "C"

// The forms for arrays and without exceptions call these.
void* operator new(size_t size) { return thaw::or_throw(__wrap_malloc(std::max<size_t>(size, 1))); }

void* operator new(size_t size, std::align_val_t alignment) {
  return thaw::or_throw(thaw::must_fail() ? nullptr : std::aligned_alloc(static_cast<size_t>(alignment), size));
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
