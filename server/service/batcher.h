#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "config/options.h"
#include "service/job.h"

namespace thaw::serve {

/// Gathers jobs of one signature whose inputs differ only along the first axis.
class Batcher {
 public:
  /// `run` is called on the scheduler, once a batch is full or has waited long enough.
  Batcher(Batching options, Scheduler& scheduler, std::function<void(const Jobs&)> run);

  /// False for a job that must run alone.
  bool add(const std::shared_ptr<Job>& job);

  /// Each job's results, from one run of them all. Throws if that fails, or if the results cannot be split.
  std::vector<Tensors> run_together(const Jobs& jobs, int demand) const;

  static std::int64_t rows_of(const Job& job);

 private:
  using Key = std::pair<const Signature*, std::vector<Shape>>;
  struct Batch {
    Jobs jobs;
    std::int64_t rows = 0;
  };

  void close(const Key& key);

  const Batching options_;
  Scheduler& scheduler_;
  const std::function<void(const Jobs&)> run_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Batch>> open_;
};

}  // namespace thaw::serve
