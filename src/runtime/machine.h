#pragma once

#include <cfenv>
#include <cstdint>

namespace thaw::runtime {

/// How many floats the second-level cache holds for one core.
int64_t cache_floats();

/// The cores that this process may run on.
int usable_cores();

/// While it lives, the calling thread treats denormal numbers as zero, as TensorFlow's threads do.
class FlushedDenormals {
 public:
  FlushedDenormals();
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;
  ~FlushedDenormals() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
};

/// Tells the core that the caller is in a busy wait.
void spin_pause();

}  // namespace thaw::runtime
