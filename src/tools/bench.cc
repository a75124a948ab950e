#include "tools/bench.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "api/session_impl.h"
#include "io/file.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kNodesShown = 20;

double ms_since(Clock::time_point start) { return Milliseconds(Clock::now() - start).count(); }

/// The time of each run, of which there is at least one.
std::vector<double> time_runs(Session& session, const Tensors& feeds, double seconds) {
  std::vector<double> times;
  const auto begin = Clock::now();
  do {
    const auto start = Clock::now();
    session.run(feeds);
    times.push_back(ms_since(start));
  } while (ms_since(begin) < 1000 * seconds);
  return times;
}

double peak_rss_mb() {
  // getrusage would report the parent's peak, where that was higher when it started this process.
  if (const char* path = "/proc/self/status"; std::filesystem::exists(path)) {
    const std::string status = io::read_file(path);
    constexpr std::string_view kField = "VmHWM:";
    const size_t at = status.find(kField);
    if (at != std::string::npos) return std::strtod(status.c_str() + at + kField.size(), nullptr) / 1024;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

std::vector<StepTime> profile_steps(Session& session, const Tensors& feeds, double seconds) {
  std::map<std::pair<std::string, std::string>, double> totals;
  session.impl().executor.context().observer = [&](const runtime::StepReport& step) {
    totals[{step.node.name(), std::string(step.node.op().name())}] += Milliseconds(step.time).count();
  };
  const size_t runs = time_runs(session, feeds, seconds).size();
  session.impl().executor.context().observer = nullptr;

  std::vector<StepTime> steps;
  steps.reserve(totals.size());
  for (const auto& [key, ms] : totals) steps.push_back({key.first, key.second, ms / runs});
  std::ranges::stable_sort(steps, std::greater(), &StepTime::ms);
  return steps;
}

std::string profile_text(const std::vector<StepTime>& steps) {
  std::map<std::string, std::pair<double, int>> by_op;
  double total = 0;
  for (const StepTime& step : steps) {
    by_op[step.op].first += step.ms;
    ++by_op[step.op].second;
    total += step.ms;
  }
  const auto row = [&](double ms, const std::string& op, const std::string& last) {
    return Row{text("{:.3f}", ms), text("{:.1f}%", 100 * ms / total), op, last};
  };

  std::multimap<double, Row, std::greater<>> slowest_first;
  for (const auto& [op, sum] : by_op) slowest_first.emplace(sum.first, row(sum.first, op, std::to_string(sum.second)));
  std::vector<Row> ops = {{"ms", "share", "op", "nodes"}};
  for (const auto& [ms, cells] : slowest_first) ops.push_back(cells);

  std::vector<Row> nodes = {{"ms", "share", "op", "node"}};
  for (const StepTime& step : std::span(steps).first(std::min(steps.size(), kNodesShown))) {
    nodes.push_back(row(step.ms, step.op, step.node));
  }
  return text("By op\n{}Slowest nodes\n{}", table(">><>", ops), table(">><<", nodes));
}

}  // namespace

Benchmark bench(const Model& model, const SessionOptions& session_options, const Tensors& feeds,
                const BenchOptions& options) {
  Benchmark benchmark;
  const auto start = Clock::now();
  Session session(model, session_options);
  benchmark.load_ms = ms_since(start);
  benchmark.first_run_ms = time_runs(session, feeds, 0).front();

  std::vector<double> times = time_runs(session, feeds, options.seconds);
  std::ranges::sort(times);
  benchmark.runs = std::ssize(times);
  benchmark.min_ms = times.front();
  benchmark.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  benchmark.peak_rss_mb = peak_rss_mb();
  // In runs of its own, so that the clock readings between steps are not part of the median.
  if (options.profile) benchmark.profile = profile_steps(session, feeds, options.seconds);
  return benchmark;
}

std::string to_text(const Benchmark& benchmark) {
  const auto number = [](double value) { return text("{:.3f}", value); };
  const std::string times =
      table("<><", {{"load", number(benchmark.load_ms), "ms"},
                    {"first run", number(benchmark.first_run_ms), "ms"},
                    {"median", number(benchmark.median_ms), text("ms, of {} runs", benchmark.runs)},
                    {"fastest", number(benchmark.min_ms), "ms"},
                    {"peak memory", number(benchmark.peak_rss_mb), "MB"}});
  return times + (benchmark.profile.empty() ? "" : profile_text(benchmark.profile));
}

}  // namespace thaw::tools
