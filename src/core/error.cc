#include "core/error.h"

#include <fmt/format.h>

namespace thaw {

std::string detail::format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

void rethrow_as(Error& error, const std::string& message) {
  error = Error(error.kind(), message);
  throw;
}

void rethrow_if_exhausted(const Error& error) {
  if (error.kind() == ErrorKind::Limit || error.kind() == ErrorKind::Stopped) throw;
}

}  // namespace thaw
