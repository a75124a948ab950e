#include "tools/drawing/graphviz.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "core/error.h"
#include "io/file.h"

namespace thaw::tools {
namespace {

struct NotInstalled : std::exception {};

void run_dot(std::FILE* input, std::string format_option, const std::filesystem::path& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY, 0);
  std::string program = "dot";
  const std::array<char*, 3> words = {program.data(), format_option.data(), nullptr};
  pid_t child = 0;
  const int failure = posix_spawnp(&child, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) throw NotInstalled();
  require(failure == 0, "cannot start Graphviz's dot: {}", std::generic_category().message(failure));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  require(status == 0, "Graphviz's dot failed. Write a .dot file to see what it was given.");
}

}  // namespace

bool render(std::string_view graph, const std::filesystem::path& target) {
  const io::Stream input(std::tmpfile());
  require(input && std::fwrite(graph.data(), 1, graph.size(), input.get()) == graph.size() &&
              std::fseek(input.get(), 0, SEEK_SET) == 0,
          "cannot write a temporary file for Graphviz");
  try {
    io::replace_file(target, [&](const std::filesystem::path& temporary) {
      run_dot(input.get(), "-T" + target.extension().string().substr(1), temporary);
    });
  } catch (const NotInstalled&) {
    return false;
  }
  return true;
}

}  // namespace thaw::tools
