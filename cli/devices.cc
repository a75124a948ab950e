#include "backends/registry/registry.h"
#include "terminal.h"
#include "tools/text.h"
#include "verbs.h"

namespace thaw::cli {

int devices(const Arguments& /*arguments*/) {
  std::vector<tools::Row> rows;
  for (const auto& [name, about] : backends::describe_devices()) rows.push_back({name, about});
  print(tools::table("<<", rows));
  return 0;
}

}  // namespace thaw::cli
