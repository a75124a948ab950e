#include "runtime/evaluator.h"

#include <algorithm>

#include "core/spending.h"
#include "runtime/executor.h"

namespace thaw::runtime {
namespace {

bool is_input(const Value& value) { return value.producer().inputs().empty() && !value.producer().op().has_kernel(); }

/// A copy of the nodes that one value needs.
class Extract {
 public:
  /// `given` has the tensor for a value that need not be computed.
  Extract(const Value& wanted, const std::function<Tensor(const Value&)>& given) {
    // With a stack of its own, as graphs are deep.
    for (std::vector pending{&wanted}; !pending.empty();) {
      const Value& value = *pending.back();
      const size_t before = pending.size();
      if (!copies_.contains(&value) && !feed(value, given(value))) {
        std::ranges::copy_if(value.producer().inputs(), std::back_inserter(pending),
                             [&](const Value* input) { return !copies_.contains(input); });
        if (pending.size() == before) copy(value.producer());
      }
      if (pending.size() == before) pending.pop_back();
    }
    Values outputs{copies_.at(&wanted)};
    for (const Value* value : worth_keeping) outputs.push_back(copies_.at(value));
    graph.set_outputs(outputs);
  }

  /// Its outputs are the wanted value, and then the ones worth keeping.
  Graph graph;
  std::vector<Tensor> feeds;
  std::vector<const Value*> worth_keeping;

 private:
  bool feed(const Value& value, const Tensor& tensor) {
    if (!tensor.has_value()) return false;
    feeds.push_back(tensor);
    copies_[&value] = graph.add_input(value.producer().name(), value.type.without_content());
    return true;
  }

  void copy(const Node& node) {
    count_nodes(1);
    Values inputs;
    for (const Value* input : node.inputs()) inputs.push_back(copies_.at(input));
    OutputTypes types;
    for (const Value* output : node.outputs()) types.push_back(output->type);
    Regions regions;
    for (const auto& region : node.regions()) regions.push_back(region->clone());
    const Node& copy = graph.insert(graph.nodes().end(), node.op(), node.name(), inputs, types, std::move(regions));
    for (size_t i = 0; i < node.output_count(); ++i) {
      copies_[node.output(i)] = copy.output(i);
      const bool may_differ = node.op().purity() == Purity::Volatile || !node.regions().empty();
      const bool is_needed_again = node.output(i)->uses().size() > 1 || node.output_count() > 1;
      if ((may_differ || is_needed_again) && !types[i].list) worth_keeping.push_back(node.output(i));
    }
  }

  std::unordered_map<const Value*, Value*> copies_;
};

}  // namespace

Tensor Evaluator::evaluate(const Value& value) {
  const auto given = [&](const Value& needed) {
    if (const auto kept = kept_.find(&needed); kept != kept_.end()) return kept->second;
    if (needed.constant()) return *needed.constant();
    return is_input(needed) ? read_input_(needed) : Tensor();
  };
  if (Tensor tensor = given(value); tensor.has_value()) return tensor;

  const Extract extract(value, given);
  Executor executor(extract.graph, std::make_unique<Backend>(), [](Graph&) {});
  executor.context().observer = [](const StepReport& step) {
    for (const Tensor& output : step.outputs) count_work(step.node.op().is_view() ? 0 : output.size());
  };
  const Folding folding;
  const std::vector<const Tensor*> results = executor.run(extract.feeds);
  for (size_t i = 0; i < extract.worth_keeping.size(); ++i) kept_[extract.worth_keeping[i]] = retained(*results[i + 1]);
  return retained(*results[0]);
}

}  // namespace thaw::runtime
