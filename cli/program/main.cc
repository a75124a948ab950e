#include <csignal>

#include "command.h"

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then a failed write, like a full disk.
  return thaw::cli::main(count, words);
}
