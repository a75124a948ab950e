#include "api/session_pool.h"

#include <algorithm>
#include <bit>

#include "api/session_impl.h"
#include "runtime/machine.h"

namespace thaw {
namespace {

/// A power of two, unless it is all of them, so that few kinds of session are kept.
int share_of(int threads, int demand) {
  return demand == 1 ? threads : static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(threads / demand, 1))));
}

}  // namespace

class SessionPool::Lease {
 public:
  Lease(SessionPool& pool, const RunOptions& options, int demand) : pool_(pool) {
    std::unique_lock lock(pool.mutex_);
    ++pool.waiting_;
    while (pool.running_ >= most_runs() && !is_late(options)) wait(lock, options);
    --pool.waiting_;
    require(pool.running_ < most_runs(), ErrorKind::Stopped,
            "the deadline passed while other runs kept every core busy");
    threads_ = share_of(pool.options_.threads, std::max(demand, ++pool.running_ + pool.waiting_));
    session_ = pool.idle_.extract(threads_);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(pool_.mutex_);
    pool_.idle_.insert(std::move(session_));
    --pool_.running_;
    pool_.run_ended_.notify_one();
  }

  Session& session() {
    if (!session_) {
      SessionOptions options = pool_.options_;
      options.threads = threads_;
      std::multimap<int, Session> made;
      session_ = made.extract(made.emplace(threads_, Session(pool_.model_, options)));
    }
    return session_.mapped();
  }

 private:
  static bool is_late(const RunOptions& options) {
    return options.deadline && std::chrono::steady_clock::now() >= *options.deadline;
  }

  void wait(std::unique_lock<std::mutex>& lock, const RunOptions& options) const {
    constexpr std::chrono::milliseconds kBetweenChecks(5);
    if (!options.deadline) return pool_.run_ended_.wait(lock);
    // ThreadSanitizer does not know the call that waits by the steady clock.
    pool_.run_ended_.wait_until(lock, std::chrono::system_clock::now() + kBetweenChecks);
  }

  SessionPool& pool_;
  int threads_ = 0;
  /// Giving a node back cannot fail.
  std::multimap<int, Session>::node_type session_;
};

int SessionPool::most_runs() {
  static const int kRuns = std::max(runtime::usable_cores(), 2);
  return kRuns;
}

SessionPool::SessionPool(Model model, SessionOptions options)
    : model_(std::move(model)),
      options_(std::move(options)),
      is_seeded_(ops::find_seeded_draw(*model_.impl().graph) != nullptr) {
  if (options_.threads <= 0) options_.threads = runtime::usable_cores();
  options_.shared_variables = true;
}

bool SessionPool::has_state() const { return is_seeded_ || !model_.impl().variables.written.empty(); }

void SessionPool::start() { Lease(*this, {}, 1).session(); }

Tensors SessionPool::run(const Tensors& feeds, const RunOptions& options, RandomState& random, int demand) {
  const std::unique_lock turn = is_seeded_ ? std::unique_lock(random.mutex) : std::unique_lock<std::mutex>();
  Lease lease(*this, options, demand);
  Session& session = lease.session();
  if (is_seeded_) session.impl().random_positions = random.positions;
  Tensors results = session.run(feeds, options);
  if (is_seeded_) random.positions.swap(session.impl().random_positions);
  return results;
}

}  // namespace thaw
