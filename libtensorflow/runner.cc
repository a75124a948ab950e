#include "runner.h"

#include <algorithm>
#include <tuple>

#include "api/model_impl.h"
#include "reach.h"
#include "recently_used.h"

namespace thaw::capi {
namespace {

constexpr size_t kMostCuts = 16;

using Names = std::vector<std::string>;
using CutKey = std::tuple<Names, Names, Names, std::map<std::string, Shape>>;

CutKey key_of(const Cut& cut) { return {cut.inputs, cut.outputs, cut.targets, cut.shapes}; }

std::vector<const TF_Operation*> roots_of(const Request& request) {
  std::vector<const TF_Operation*> roots(request.targets.begin(), request.targets.end());
  for (const TF_Output output : request.outputs) roots.push_back(output.oper);
  return roots;
}

/// For any shapes if it can be. A few ops are translated only where sizes are known.
Model model_for(const Request& request, const OpenedGraph& opened) {
  try {
    return opened.model(cut_of(request));
  } catch (const Error& error) {
    if (request.inputs.empty() || error.kind() == ErrorKind::Limit) throw;
  }
  return opened.model(sized_cut_of(request));
}

}  // namespace

struct Runner::State {
  explicit State(OpenedGraph opened) : opened(std::move(opened)) {}

  const OpenedGraph opened;
  RecentlyUsed<CutKey, SessionPool> cuts{kMostCuts};
};

Runner::Runner(std::shared_ptr<NodeGraph> graph, int threads, Loading loading, std::shared_ptr<RandomState> random)
    : graph_(std::move(graph)), threads_(threads), random_(std::move(random)), first_loading_(std::move(loading)) {}

std::shared_ptr<Runner::State> Runner::state() {
  const std::scoped_lock lock(state_mutex_);
  return state_;
}

void Runner::set_state(OpenedGraph opened) {
  auto next = std::make_shared<State>(std::move(opened));
  first_loading_ = {.files = nullptr, .written = nullptr};
  const std::scoped_lock lock(state_mutex_);
  state_.swap(next);
}

std::shared_ptr<SessionPool> Runner::find_prepared(const Request& request) {
  const std::shared_ptr<State> now = state();
  if (!now) return nullptr;
  std::shared_ptr<SessionPool> prepared = now->cuts.find(key_of(cut_of(request)));
  if (!prepared) prepared = now->cuts.find(key_of(sized_cut_of(request)));
  if (!prepared) return nullptr;
  // It may hold as a constant a variable that has been written since.
  const frontends::ImportedVariables& variables = prepared->model().impl().variables;
  return now->opened.loading().written->values_for(variables) ? prepared : nullptr;
}

const Loading& Runner::loading() const { return state_ ? state_->opened.loading() : first_loading_; }

const OpenedGraph& Runner::opened_for(const Request& request) {
  const auto is_known = [&](const TF_Operation* operation) { return state_ && state_->opened.has(*operation); };
  const bool serves = std::ranges::all_of(roots_of(request), is_known) &&
                      std::ranges::all_of(request.inputs, is_known, &TF_Output::oper) && loading().files->is_in_place();
  if (!serves) set_state({*graph_, loading().readable()});
  return state_->opened;
}

void Runner::check_table_initializers(const Request& request) {
  for (const TF_Operation* initializer : Reach(*graph_, request.targets, request.inputs).table_initializers) {
    const Reach reach(*graph_, std::array{initializer}, request.inputs);
    if (reach.has_mutable_table) continue;
    const bool has_written = !loading().written->written_names().empty();
    expect(reach.feeds.empty() && (reach.variables.empty() || !has_written), TF_UNIMPLEMENTED,
           "thaw fills a table from the graph's constants and the checkpoint, so '{}' can take neither a fed tensor "
           "nor a variable once runs have assigned any",
           initializer->name());
    has_table_from_variables_ |= !reach.variables.empty();
  }
}

std::shared_ptr<SessionPool> Runner::prepare(const Request& request) {
  const Reach reach(*graph_, roots_of(request), request.inputs);
  // thaw leaves out a node that no output needs, and the caller would believe that the file was written.
  expect(reach.file_writer.empty(), TF_UNIMPLEMENTED, "this run needs {}, and thaw lets no model write files",
         reach.file_writer);
  expect(!reach.reads_checkpoint, TF_UNIMPLEMENTED,
         "thaw reads a checkpoint only if the restore op is a target, and no output, and its path alone is fed to it");
  check_table_initializers(request);
  try {
    const Model model = model_for(request, opened_for(request));
    const auto prepared = std::make_shared<SessionPool>(model, SessionOptions{.threads = threads_});
    state_->cuts.put(key_of(model.impl().cut), prepared);
    return prepared;
  } catch (const Error& error) {
    const bool has_no_values = loading().files->checkpoint().empty() && loading().written->written_names().empty();
    if (error.kind() != ErrorKind::BadModel || reach.variables.empty() || !has_no_values) throw;
    refuse(TF_FAILED_PRECONDITION, "{}\nFirst run the graph's initializer, or its restore op with a checkpoint's path.",
           error.what());
  }
}

std::vector<const TF_Operation*> Runner::restore_checkpoints(const Request& request) {
  std::vector<const TF_Operation*> others;
  for (const TF_Operation* target : request.targets) {
    const Reach reach(*graph_, std::array{target}, request.inputs);
    const size_t feed = reach.feeds.empty() ? 0 : *reach.feeds.begin();
    if (!reach.reads_checkpoint || reach.feeds.size() != 1 || request.feeds[feed]->type != TF_STRING) {
      others.push_back(target);
      continue;
    }
    expect(!has_table_from_variables_, TF_UNIMPLEMENTED,
           "a table has been filled from variables, and would change with them. Restore into a new session");
    const Tensor path = to_thaw(*request.feeds[feed]);
    expect(path.size() == 1, TF_INVALID_ARGUMENT, "a checkpoint's path is one string, not {}", path);
    set_state(restored(*graph_, loading(), *target, request.inputs[feed], *path.data<std::string>()));
  }
  return others;
}

std::vector<TF_Tensor> Runner::run(const Request& request) {
  check_request(request, *graph_);
  std::shared_ptr<SessionPool> prepared = find_prepared(request);
  if (!prepared) {
    std::unique_lock lock(preparing_);
    const std::vector<const TF_Operation*> others = restore_checkpoints(request);
    if (others.size() < request.targets.size()) {
      lock.unlock();
      if (others.empty() && request.outputs.empty()) return {};
      return run({request.inputs, request.feeds, request.outputs, others, request.options});
    }
    // Another thread may have made it meanwhile.
    prepared = find_prepared(request);
    if (!prepared) prepared = prepare(request);
  }

  Tensors feeds;
  for (size_t i = 0; i < request.inputs.size(); ++i) feeds[tensor_name(request.inputs[i])] = to_thaw(*request.feeds[i]);
  const Tensors results = prepared->run(feeds, request.options, *random_);
  std::vector<TF_Tensor> fetched;
  fetched.reserve(request.outputs.size());
  for (const TF_Output output : request.outputs)
    fetched.push_back(from_thaw(results.at(tensor_name(output)), without_reference(TF_OperationOutputType(output))));
  return fetched;
}

}  // namespace thaw::capi
