#include "service/batcher.h"

#include <algorithm>
#include <list>

#include "base/log.h"
#include "core/tensor.h"

namespace thaw::serve {
namespace {

const Tensors& feeds_of(const Job& job) { return job.inference.runs[0].feeds; }

Shape with_rows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

/// Rows beyond those of the jobs repeat the first, which the model is sure to take.
Tensor joined_feed(const Jobs& jobs, const std::string& key, int64_t rows) {
  const Tensor& first = feeds_of(*jobs[0]).at(key);
  if (rows == first.shape()[0]) return first;
  Tensor joined = uninitialized(first.dtype(), with_rows(first.shape(), rows));
  int64_t filled = 0;
  for (const auto& job : jobs) {
    const Tensor& feed = feeds_of(*job).at(key);
    copy_elements(feed, 0, joined, filled, feed.size());
    filled += feed.size();
  }
  const int64_t row_size = joined.size() / rows;
  for (; filled < joined.size(); filled += row_size) copy_elements(first, 0, joined, filled, row_size);
  return joined;
}

Tensor rows_from(const Tensor& whole, int64_t first, int64_t rows) {
  Tensor part = uninitialized(whole.dtype(), with_rows(whole.shape(), rows));
  copy_elements(whole, first * (whole.size() / whole.shape()[0]), part, 0, part.size());
  return part;
}

/// A batch stops once none of its clients waits for it.
class SharedStop {
 public:
  explicit SharedStop(const Jobs& jobs) : waiting_(jobs.size()) {
    options.cancellation = source_.get_token();
    options.deadline = Clock::time_point::min();
    for (const auto& job : jobs) {
      const RunOptions& own = job->call.stop;
      options.deadline = options.deadline && own.deadline ? std::max(options.deadline, own.deadline) : std::nullopt;
      callbacks_.emplace_back(own.cancellation, [this] {
        if (--waiting_ == 0) source_.request_stop();
      });
    }
  }

  RunOptions options;

 private:
  std::stop_source source_;
  std::atomic<size_t> waiting_;
  std::list<std::stop_callback<std::function<void()>>> callbacks_;
};

}  // namespace

Batcher::Batcher(Batching options, Scheduler& scheduler, std::function<void(const Jobs&)> run)
    : options_(std::move(options)), scheduler_(scheduler), run_(std::move(run)) {}

int64_t Batcher::rows_of(const Job& job) { return count_rows(feeds_of(job)); }

void Batcher::close(const Key& key) {
  scheduler_.post([this, jobs = std::move(open_.extract(key).mapped()->jobs)] { run_(jobs); });
}

bool Batcher::add(const std::shared_ptr<Job>& job) {
  Signature& signature = *job->inference.runs[0].signature;
  if (!signature.can_batch() && signature.should_explain()) {
    log_warning(
        "{} is not batched in its signature '{}', which has state, or an input or output without a batch's axis",
        job->labels.model, signature.name());
  }
  const int64_t rows = rows_of(*job);
  if (job->inference.runs.size() > 1 || !signature.can_batch() || rows == 0 || rows > options_.most_rows) return false;
  Key key{&signature, {}};
  for (const auto& entry : feeds_of(*job)) key.second.push_back(with_rows(entry.second.shape(), 0));

  const std::scoped_lock lock(mutex_);
  if (open_.contains(key) && open_[key]->rows + rows > options_.most_rows) close(key);
  if (!open_.contains(key)) {
    const std::shared_ptr<Batch> opened = open_[key] = std::make_shared<Batch>();
    // It joins the queue behind the calls that wait there, so those of them that fit get in.
    const auto run_unless_closed = [this, key, weak = std::weak_ptr(opened)] {
      std::unique_lock lock(mutex_);
      if (weak.expired()) return;
      const Jobs jobs = std::move(open_.extract(key).mapped()->jobs);
      lock.unlock();
      run_(jobs);
    };
    scheduler_.post(run_unless_closed, options_.patience);
  }
  open_[key]->jobs.push_back(job);
  open_[key]->rows += rows;
  if (open_[key]->rows == options_.most_rows) close(key);
  return true;
}

std::vector<Tensors> Batcher::run_together(const Jobs& jobs, int demand) const {
  Signature& signature = *jobs[0]->inference.runs[0].signature;
  int64_t rows = 0;
  for (const auto& job : jobs) rows += rows_of(*job);
  if (!options_.allowed_sizes.empty()) rows = *std::ranges::lower_bound(options_.allowed_sizes, rows);
  Tensors feeds;
  for (const auto& entry : feeds_of(*jobs[0])) feeds[entry.first] = joined_feed(jobs, entry.first, rows);

  const SharedStop stop(jobs);
  const Tensors results = signature.run(feeds, stop.options, demand);
  if (jobs.size() == 1 && rows == rows_of(*jobs[0])) return {results};
  require(count_rows(results) == rows && signature.follows_rows(), "the results are not known to have a batch's axis");
  std::vector<Tensors> parts;
  int64_t first = 0;
  for (const auto& job : jobs) {
    Tensors& part = parts.emplace_back();
    for (const auto& [key, result] : results) part[key] = rows_from(result, first, rows_of(*job));
    first += rows_of(*job);
  }
  return parts;
}

}  // namespace thaw::serve
