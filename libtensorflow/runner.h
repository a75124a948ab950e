#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "api/session_pool.h"
#include "opened_graph.h"
#include "request.h"

namespace thaw::capi {

/// What a TF_Session is: it runs any part of a graph, for any number of threads at once.
///
/// Each new choice of inputs, outputs and targets is a cut of one Module, and the most recent cuts are kept. The Module
/// is opened anew for operations that it does not know, for a checkpoint, and when its files have moved.
class Runner {
 public:
  Runner(std::shared_ptr<NodeGraph> graph, int threads, Loading loading = {},
         std::shared_ptr<RandomState> random = std::make_shared<RandomState>());

  std::vector<TF_Tensor> run(const Request& request);

 private:
  struct State;

  std::shared_ptr<State> state();
  void set_state(OpenedGraph opened);
  /// Null unless a cut for it is kept, and still holds.
  std::shared_ptr<SessionPool> find_prepared(const Request& request);

  // These are called under `preparing_`.
  const Loading& loading() const;
  const OpenedGraph& opened_for(const Request& request);
  /// thaw fills a static table ahead of time. This refuses the targets for which that would give other values.
  void check_table_initializers(const Request& request);
  std::shared_ptr<SessionPool> prepare(const Request& request);
  /// Gives the targets that restore nothing.
  std::vector<const TF_Operation*> restore_checkpoints(const Request& request);

  const std::shared_ptr<NodeGraph> graph_;
  const int threads_;
  const std::shared_ptr<RandomState> random_;
  /// It moves into the state when the graph is first opened.
  Loading first_loading_;
  bool has_table_from_variables_ = false;

  std::mutex preparing_;
  std::mutex state_mutex_;
  std::shared_ptr<State> state_;
};

}  // namespace thaw::capi
