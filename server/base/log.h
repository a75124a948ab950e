#pragma once

#include <string_view>

#include "core/error.h"

namespace thaw::serve {

/// To standard error, after the time. Any thread may call it.
void write_log(std::string_view level, std::string_view message);

template <class... Args>
void log_info(Format<Args...> pattern, const Args&... args) {
  write_log("info", text<Args...>(pattern, args...));
}

template <class... Args>
void log_warning(Format<Args...> pattern, const Args&... args) {
  write_log("warning", text<Args...>(pattern, args...));
}

}  // namespace thaw::serve
