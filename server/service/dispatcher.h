#pragma once

#include <mutex>
#include <optional>

#include "core/budget.h"
#include "service/batcher.h"

namespace thaw::serve {

/// Takes calls from their acceptance to their answer: it reads, batches and runs them on its workers.
class Dispatcher {
 public:
  Dispatcher(const Options& options, const Repository& repository, Metrics& metrics);

  /// It returns at once. A call for which there is no room is answered before that.
  void submit(Call call, Metrics::Request labels, ReadRequest read);

 private:
  Status admit(const std::shared_ptr<Job>& job);
  /// Answers the waiting jobs whose deadline has passed or whose client has left.
  void drop_unwanted();
  void read_and_run(const std::shared_ptr<Job>& job, const ReadRequest& read);
  void run_alone(Job& job);
  void run_batch(const Jobs& jobs);
  void finish(Job& job, Reply reply);

  const Capacity capacity_;
  const Repository& repository_;
  Metrics& metrics_;
  /// For the tensors of all requests, since a few bytes can ask for a large one.
  Budget feeds_;
  std::mutex mutex_;
  std::map<const Job*, std::shared_ptr<Job>> pending_;
  std::int64_t pending_bytes_ = 0;
  /// Of the answers that have not been sent yet.
  Ledger unsent_bytes_ = std::make_shared<std::atomic<std::int64_t>>();
  std::optional<Batcher> batcher_;
  Scheduler workers_;
  Scheduler watcher_{1};
};

}  // namespace thaw::serve
