#pragma once

#include <csignal>
#include <stop_token>

namespace thaw::python {

/// While it lives, Ctrl-C requests a stop, and is then handed on to Python. Only the main thread may make one.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  const std::stop_token& token() const { return token_; }

 private:
  std::stop_token token_;
  struct sigaction replaced_ {};
};

}  // namespace thaw::python
