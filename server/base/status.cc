#include "base/status.h"

#include <algorithm>
#include <array>

#include "io/harmless.h"

namespace thaw::serve {
namespace {

struct CodeFacts {
  std::string_view name;
  int grpc;
  int http;
};

/// In the order of Code.
constexpr auto kCodeFacts = std::to_array<CodeFacts>({
    {"OK", 0, 200},
    {"CANCELLED", 1, 499},
    {"INVALID_ARGUMENT", 3, 400},
    {"DEADLINE_EXCEEDED", 4, 504},
    {"NOT_FOUND", 5, 404},
    {"PERMISSION_DENIED", 7, 403},
    {"RESOURCE_EXHAUSTED", 8, 429},
    {"RESOURCE_EXHAUSTED", 8, 503},
    {"RESOURCE_EXHAUSTED", 8, 413},
    {"FAILED_PRECONDITION", 9, 400},
    {"UNIMPLEMENTED", 12, 501},
    {"INTERNAL", 13, 500},
    {"UNAVAILABLE", 14, 503},
    {"DATA_LOSS", 15, 500},
});

const CodeFacts& facts_of(Code code) { return kCodeFacts.at(static_cast<size_t>(code)); }

Code code_of(const std::exception& exception) {
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) return failure->code;
  if (dynamic_cast<const std::bad_alloc*>(&exception)) return Code::ResourceExhausted;
  const auto* error = dynamic_cast<const Error*>(&exception);
  if (!error) return Code::Internal;
  switch (error->kind()) {
    case ErrorKind::Unsupported: return Code::Unimplemented;
    case ErrorKind::Limit: return Code::ResourceExhausted;
    case ErrorKind::Stopped: return Code::DeadlineExceeded;
    default: return Code::InvalidArgument;
  }
}

}  // namespace

int grpc_code(Code code) { return facts_of(code).grpc; }
int http_status(Code code) { return facts_of(code).http; }
std::string_view to_string(Code code) { return facts_of(code).name; }

Status status_of(const std::exception& exception) {
  // gRPC sends it as a header, of which a client takes 8 KB, and an escaped byte takes several.
  constexpr size_t kMostBytes = 1500;
  std::string message(std::string_view(exception.what()).substr(0, kMostBytes));
  std::ranges::replace(message, '\n', ' ');
  return {code_of(exception), io::harmless(message)};
}

}  // namespace thaw::serve
