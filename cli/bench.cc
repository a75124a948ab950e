#include "tools/bench.h"

#include "job.h"
#include "tools/feeds.h"
#include "tools/json.h"

namespace thaw::cli {

std::string bench(const Arguments& arguments) {
  Job job = load_job(arguments);
  for (const TensorInfo& input : job.model.inputs()) {
    if (job.feeds.contains(input.name)) continue;
    job.feeds[input.name] = naming_the_model(arguments, [&] { return tools::invent_feed(input); });
  }
  tools::Benchmark benchmark = tools::bench(job.model, arguments.session, job.feeds, arguments.bench);
  benchmark.load_ms += tools::Milliseconds(job.load_time).count();
  return arguments.json ? tools::to_json(benchmark) : tools::to_text(benchmark);
}

}  // namespace thaw::cli
