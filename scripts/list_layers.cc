// Copies docs/keras.md from standard input, with its last section written from the table of layers. `make docs` runs
// it.

#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "frontends/keras/translate/table.h"

int main() {
  constexpr std::string_view kMark = "<!-- The rest is written by `make docs` from the table of layers. -->";
  for (std::string line; std::getline(std::cin, line) && line != kMark;) std::cout << line << '\n';

  // Functions come last.
  std::map<std::pair<bool, std::string>, std::vector<std::string>> families;
  for (const auto& [op, definition] : thaw::keras::builtin_layers().definitions()) {
    // The family of a function is the prefix of its name.
    const size_t prefix = op.starts_with(definition.family + '.') ? definition.family.size() + 1 : 0;
    families[{prefix > 0, prefix > 0 ? "`" + definition.family + "`" : definition.family}].push_back(
        "`" + op.substr(prefix) + "`");
  }
  std::cout << kMark << "\n\n| Family | Classes and functions |\n|---|---|\n";
  for (const auto& [family, ops] : families)
    std::cout << thaw::text("| {} | {} |\n", family.second, thaw::join(ops, ", "));
  return std::cout.flush() ? 0 : 1;
}
