#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace thaw::serve {

using Clock = std::chrono::steady_clock;

/// Threads that take tasks in the order of their times, and none before its time.
class Scheduler {
 public:
  using Task = std::function<void()>;

  explicit Scheduler(int threads);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Waits for the tasks at work, and drops the others.
  ~Scheduler();

  void post(Task task, Clock::duration delay = {});
  /// Runs the task again and again, with this pause before each time.
  void repeat(const Task& task, Clock::duration pause);
  /// The tasks at work or due, up to the number of threads.
  int demand() const;

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, Task> tasks_;
  int running_ = 0;
  bool is_ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace thaw::serve
