#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "thaw/session.h"

namespace thaw::serve {

struct Reply {
  Status status;
  /// Empty unless the status is OK.
  std::string body;
  /// To be kept until the body has been sent, for which time that counts against the server's limit.
  std::shared_ptr<void> hold;
};

/// A request that has arrived whole.
struct Call {
  std::string body;
  /// Its deadline, and whether its client has left.
  RunOptions stop;
  /// To be called exactly once, from any thread.
  std::function<void(Reply)> answer;
};

/// The body that `write` gives, or what it throws.
template <class Write>
Reply reply_of(const Write& write) {
  Reply reply;
  reply.status = attempt([&] { reply.body = write(); });
  return reply;
}

}  // namespace thaw::serve
