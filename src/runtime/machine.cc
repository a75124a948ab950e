#include "runtime/machine.h"

#include <cpuinfo.h>
#include <sched.h>

#include <algorithm>
#include <thread>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/control_group.h"

namespace thaw::runtime {
namespace {

int64_t floats_for_one_core(const cpuinfo_cache* cache, int64_t least_bytes) {
  int64_t bytes = 0;
  if (cache) bytes = cache->size / std::max(1U, cache->processor_count / cpuinfo_get_core(0)->processor_count);
  return std::max(bytes, least_bytes) / int64_t{sizeof(float)};
}

}  // namespace

int64_t cache_floats() {
  static const int64_t floats =
      floats_for_one_core(cpuinfo_initialize() ? cpuinfo_get_l2_cache(0) : nullptr, 256 << 10);
  return floats;
}

int usable_cores() {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int64_t cores = is_known ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  // More threads than a container's quota would only spend it on spinning.
  return static_cast<int>(std::max<int64_t>(std::min(cores, group_limits().cores.value_or(cores)), 1));
}

FlushedDenormals::FlushedDenormals() {
  std::fegetenv(&before_);
#if defined(__x86_64__)
  constexpr unsigned kFlushResultsAndOperands = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushResultsAndOperands);
#elif defined(__aarch64__)
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | uint64_t{1} << 24));
#endif
}

void spin_pause() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace thaw::runtime
