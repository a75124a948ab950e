#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"
#include "verbs.h"

namespace thaw::cli {

void serve(std::span<char*> words) {
  std::error_code ignored;
  std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("thaw-serve");
  if (!std::filesystem::exists(program, ignored)) program = "thaw-serve";
  std::vector<char*> passed{program.data()};
  passed.insert(passed.end(), words.begin(), words.end());
  passed.push_back(nullptr);
  execvp(program.c_str(), passed.data());
  require(
      errno != ENOENT,
      "serving needs the program thaw-serve, beside this command or on the PATH. `make serve` builds it from thaw's "
      "source, and `make install-serve` installs it");
  fail("{}: {}", program, std::generic_category().message(errno));
}

}  // namespace thaw::cli
