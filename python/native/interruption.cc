#include "interruption.h"

#include <atomic>
#include <forward_list>

namespace thaw::python {
namespace {

std::atomic<std::stop_source*> current_source;
std::atomic<void (*)(int)> python_handler;

// Nothing registers a callback with the source, so the request only sets a flag.
void on_interrupt(int signal) {
  python_handler.load()(signal);
  current_source.load()->request_stop();
}

/// A source that is not stopped yet. Old ones stay, since a handler on another thread may still be inside one.
std::stop_source& unused_source() {
  static std::forward_list<std::stop_source> sources(1);
  if (sources.front().stop_requested()) sources.emplace_front();
  return sources.front();
}

}  // namespace

Interruption::Interruption() {
  current_source = &unused_source();
  token_ = current_source.load()->get_token();
  sigaction(SIGINT, nullptr, &replaced_);
  const auto handler = replaced_.sa_handler;
  // Ours is in place already where a custom op runs another model.
  if (handler == SIG_DFL || handler == SIG_IGN || handler == on_interrupt || (replaced_.sa_flags & SA_SIGINFO) != 0)
    return;
  python_handler = handler;
  struct sigaction ours = replaced_;
  ours.sa_handler = on_interrupt;
  sigaction(SIGINT, &ours, nullptr);
}

Interruption::~Interruption() { sigaction(SIGINT, &replaced_, nullptr); }

}  // namespace thaw::python
