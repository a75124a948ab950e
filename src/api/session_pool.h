#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "ops/random.h"
#include "thaw/session.h"

namespace thaw {

/// How far the seeded random ops have gone. In TensorFlow each has one sequence, whichever cut or thread runs it.
struct RandomState {
  std::mutex mutex;
  ops::Random::Positions positions;
};

/// Lets many threads run one model, since a Session serves one at a time. They share the module's variables.
///
/// The threads are divided among the callers, so a lone one gets them all, and a crowd does not start a full set each.
/// As many run at once as there are cores, and further callers wait.
class SessionPool {
 public:
  static int most_runs();

  SessionPool(Model model, SessionOptions options);

  const Model& model() const { return model_; }
  /// Whether a run may change what the next one gives.
  bool has_state() const;
  /// Refuses now what a first run would refuse of the options.
  void start();

  /// `demand` counts the runs at work or waiting, for a caller that knows of more than this pool's. Runs with seeded
  /// random ops take turns.
  Tensors run(const Tensors& feeds, const RunOptions& options, RandomState& random, int demand = 1);

 private:
  class Lease;

  const Model model_;
  SessionOptions options_;
  const bool is_seeded_;
  std::mutex mutex_;
  std::condition_variable run_ended_;
  /// By their number of threads.
  std::multimap<int, Session> idle_;
  int running_ = 0;
  int waiting_ = 0;
};

}  // namespace thaw
