#include "base/scheduler.h"

#include "base/log.h"
#include "base/status.h"

namespace thaw::serve {

Scheduler::Scheduler(int threads) {
  threads_.reserve(threads);
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
}

Scheduler::~Scheduler() {
  const std::scoped_lock lock(mutex_);
  is_ending_ = true;
  changed_.notify_all();
}

void Scheduler::post(Task task, Clock::duration delay) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.emplace(Clock::now() + delay, std::move(task));
  }
  changed_.notify_one();
}

void Scheduler::repeat(const Task& task, Clock::duration pause) {
  const auto once = [this, task, pause] {
    const Status status = attempt(task);
    repeat(task, pause);
    if (!status.is_ok()) throw Failure(status);
  };
  post(once, pause);
}

int Scheduler::demand() const {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  int demand = running_;
  for (auto task = tasks_.begin(); task != tasks_.end() && task->first <= now && demand < std::ssize(threads_); ++task)
    ++demand;
  return demand;
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    if (tasks_.empty()) {
      changed_.wait(lock);
    } else if (const Clock::time_point due = tasks_.begin()->first; due > Clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      Task task = std::move(tasks_.extract(tasks_.begin()).mapped());
      // This thread may have been the only one that watched the clock.
      if (!tasks_.empty()) changed_.notify_one();
      ++running_;
      lock.unlock();
      if (const Status status = attempt(task); !status.is_ok()) log_warning("{}", status.message);
      task = nullptr;
      lock.lock();
      --running_;
    }
  }
}

}  // namespace thaw::serve
