#include "base/log.h"

#include <fmt/chrono.h>

#include <cstdio>
#include <ctime>

#include "io/harmless.h"

namespace thaw::serve {

void write_log(std::string_view level, std::string_view message) {
  const std::string line =
      fmt::format("{:%FT%TZ} {}: {}\n", fmt::gmtime(std::time(nullptr)), level, io::harmless(message));
  std::fputs(line.c_str(), stderr);
}

}  // namespace thaw::serve
