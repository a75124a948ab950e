#include "tools/bench.h"

#include "core/concerning.h"
#include "job.h"
#include "terminal.h"
#include "tools/json.h"

namespace thaw::cli {

int bench(const Arguments& arguments) {
  const Job job(arguments, NamedFeeds(arguments));
  Tensors feeds = job.feeds();
  for (const size_t index : job.open_inputs()) {
    const TensorInfo& input = job.model().inputs()[index];
    feeds[input.name] = concerning(arguments.model.string(), [&] { return tools::invent_feed(input); });
  }
  tools::Benchmark benchmark = tools::bench(job.model(), arguments.session, feeds, arguments.bench);
  benchmark.load_ms += tools::Milliseconds(job.load_time()).count();
  print(arguments.json ? tools::to_json(benchmark) : tools::to_text(benchmark));
  return 0;
}

}  // namespace thaw::cli
