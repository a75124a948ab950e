#pragma once

#include <new>
#include <string_view>

#include "core/error.h"

namespace thaw {

/// The result of `action`. Its errors get `subject`, such as a file's name, in front.
template <class Action>
auto concerning(std::string_view subject, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    rethrow_as(error, text("{}: {}", subject, error.what()));
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Limit, "{}: out of memory", subject);
  }
}

/// The result of `action`, for a public function. A lack of memory anywhere in it is an Error too.
template <class Action>
auto reporting_memory(const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::Limit, "out of memory");
  }
}

/// The result of `action`, for work in which the model is not to blame. Errors of the kind BadModel get this one.
template <class Action>
auto blaming(ErrorKind kind, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    if (error.kind() == ErrorKind::BadModel) error = Error(kind, error.what());
    throw;
  }
}

}  // namespace thaw
