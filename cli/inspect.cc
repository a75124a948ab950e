#include "tools/inspect.h"

#include "tools/json.h"
#include "verbs.h"

namespace thaw::cli {

std::string inspect(const Arguments& arguments) {
  const tools::Overview overview = tools::inspect(Model::load(arguments.model, arguments.load), arguments.simplified);
  return arguments.json ? tools::to_json(overview) : tools::to_text(overview);
}

}  // namespace thaw::cli
