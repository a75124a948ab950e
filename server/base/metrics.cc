#include "base/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace thaw::serve {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;
using Histograms = prometheus::Family<prometheus::Histogram>;
using Buckets = prometheus::Histogram::BucketBoundaries;

Buckets exponential(double first, double growth, size_t count) {
  Buckets bounds{first};
  while (bounds.size() < count) bounds.push_back(bounds.back() * growth);
  return bounds;
}

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

}  // namespace

struct Metrics::Families {
  Counters& counters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(":tensorflow:" + name).Help(help).Register(registry);
  }
  Histograms& histograms(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name(":tensorflow:" + name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  const Buckets latencies = exponential(10, 1.8, 33);
  const Buckets waits = exponential(100, 1.2, 52);
  Counters& requests = counters("serving:request_count", "Requests, by their status");
  Histograms& request_times = histograms("serving:request_latency", "Microseconds from a request to its answer");
  Histograms& run_times = histograms("serving:runtime_latency", "Microseconds in the model");
  Histograms& batch_sizes = histograms("serving:batching_session:processed_batch_size", "Rows of a batch, unpadded");
  Histograms& batch_waits = histograms("serving:batching_session:queuing_latency", "Microseconds before a batch ran");
  Counters& loads = counters("cc:saved_model:load_attempt_count", "Loads of a version, by their outcome");
  Counters& load_times = counters("cc:saved_model:load_latency", "Microseconds of the loads that succeeded");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(const Request& request, Code code, Clock::duration time) {
  families_->requests.Add({{"model_name", request.model}, {"status", std::string(to_string(code))}}).Increment();
  if (code != Code::Ok) return;
  std::string api(request.api);
  if (request.entrypoint == "REST") absl::AsciiStrToLower(&api);  // As in the path.
  const prometheus::Labels labels{
      {"model_name", request.model}, {"API", api}, {"entrypoint", std::string(request.entrypoint)}};
  families_->request_times.Add(labels, families_->latencies).Observe(microseconds(time));
}

void Metrics::count_run(const Request& request, Clock::duration time) {
  const prometheus::Labels labels{{"model_name", request.model}, {"API", std::string(request.api)}, {"runtime", "TF1"}};
  families_->run_times.Add(labels, families_->latencies).Observe(microseconds(time));
}

void Metrics::count_batch(std::int64_t rows) {
  families_->batch_sizes.Add({}, exponential(1, 2, 14)).Observe(static_cast<double>(rows));
}

void Metrics::count_wait_for_batch(Clock::duration time) {
  families_->batch_waits.Add({{"thread_pool_name", "model_server_batch_threads"}}, families_->waits)
      .Observe(microseconds(time));
}

void Metrics::count_load(const std::string& path, bool succeeded, Clock::duration time) {
  families_->loads.Add({{"model_path", path}, {"status", succeeded ? "success" : "fail"}}).Increment();
  if (succeeded) families_->load_times.Add({{"model_path", path}}).Increment(microseconds(time));
}

std::string Metrics::page() const { return prometheus::TextSerializer().Serialize(families_->registry.Collect()); }

}  // namespace thaw::serve
