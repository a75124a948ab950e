#include "tools/inspect.h"

#include "io/file.h"
#include "terminal.h"
#include "tools/drawing/dot.h"
#include "tools/drawing/graphviz.h"
#include "tools/json.h"
#include "verbs.h"

namespace thaw::cli {
namespace {

void write_graph(const tools::Overview& overview, std::filesystem::path target) {
  require(!overview.sketch.empty(), "there is no graph to draw: {}", overview.refusal);
  const std::string dot = tools::to_dot(overview.sketch);
  if (target.extension() != ".dot") {
    if (tools::render(dot, target)) return;
    target += ".dot";
    complain(text("Graphviz is not installed, so the graph is written as {}", target.string()));
  }
  io::write_file(target, dot);
}

}  // namespace

int inspect(const Arguments& arguments) {
  const tools::Overview overview = tools::inspect(arguments.model, arguments.load, arguments.simplified);
  print(arguments.json ? tools::to_json(overview) : tools::to_text(overview));
  if (!arguments.graph.empty()) write_graph(overview, arguments.graph);
  require(!overview.is_faulty, "{}: {}", arguments.model.string(), overview.refusal);
  return 0;
}

}  // namespace thaw::cli
