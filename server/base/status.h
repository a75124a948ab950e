#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/error.h"

namespace thaw::serve {

/// gRPC's codes, and two causes that HTTP tells apart within RESOURCE_EXHAUSTED.
enum class Code : std::uint8_t {
  Ok,
  Cancelled,
  InvalidArgument,
  DeadlineExceeded,
  NotFound,
  PermissionDenied,
  ResourceExhausted,
  Overloaded,
  TooLarge,
  FailedPrecondition,
  Unimplemented,
  Internal,
  Unavailable,
  DataLoss,
};

int grpc_code(Code code);
int http_status(Code code);
/// As in TensorFlow Serving's metrics, such as "NOT_FOUND".
std::string_view to_string(Code code);

struct Status {
  Code code = Code::Ok;
  std::string message;

  bool is_ok() const { return code == Code::Ok; }
};

/// An error whose code the protocol sets.
struct Failure : std::runtime_error {
  explicit Failure(const Status& status) : std::runtime_error(status.message), code(status.code) {}

  Code code;
};

template <class... Args>
[[noreturn]] void refuse(Code code, Format<Args...> pattern, const Args&... args) {
  throw Failure({code, text<Args...>(pattern, args...)});
}

template <class... Args>
void expect(bool condition, Code code, Format<Args...> pattern, const Args&... args) {
  if (!condition) refuse<Args...>(code, pattern, args...);
}

/// Its message is one short line of printable UTF-8, whatever a client has put into it.
Status status_of(const std::exception& exception);

/// What `action` threw, if anything.
template <class Action>
Status attempt(const Action& action) {
  try {
    action();
    return {};
  } catch (const std::exception& exception) {
    return status_of(exception);
  }
}

}  // namespace thaw::serve
