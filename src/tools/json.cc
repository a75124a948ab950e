#include "tools/json.h"

#include <nlohmann/json.hpp>

namespace thaw::tools {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& info : tensors) {
    list.push_back(
        {{"name", info.name}, {"dtype", to_string(info.dtype)}, {"shape", info.shape ? Json(*info.shape) : Json()}});
  }
  return list;
}

/// Names in a model need not be UTF-8.
std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n'; }

}  // namespace

std::string to_json(const Overview& overview) {
  return dump({{"inputs", describe(overview.inputs)}, {"outputs", describe(overview.outputs)}, {"ops", overview.ops}});
}

std::string to_json(const Benchmark& benchmark) {
  Json json = {{"load_ms", benchmark.load_ms},     {"first_run_ms", benchmark.first_run_ms},
               {"median_ms", benchmark.median_ms}, {"min_ms", benchmark.min_ms},
               {"runs", benchmark.runs},           {"peak_rss_mb", benchmark.peak_rss_mb}};
  if (benchmark.peak_device_mb > 0) json["peak_device_mb"] = benchmark.peak_device_mb;
  for (const StepTime& step : benchmark.profile) {
    json["profile"].push_back({{"node", step.node}, {"op", step.op}, {"device", step.device}, {"ms", step.ms}});
  }
  return dump(json);
}

}  // namespace thaw::tools
