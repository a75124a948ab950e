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
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory", subject);
  }
}

}  // namespace thaw
