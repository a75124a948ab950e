#include "frontends/tensorflow/loading/saved_variables.h"

#include <algorithm>

#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/formats/load_info.h"
#include "ops/slice.h"

namespace thaw::tf {

const Checkpoint& SavedVariables::checkpoint() {
  if (!checkpoint_) checkpoint_.emplace(source_.checkpoint);
  return *checkpoint_;
}

bool SavedVariables::contains(const std::string& key) {
  return !source_.checkpoint.empty() && checkpoint().contains(key);
}

Tensor SavedVariables::read(const CheckpointEntry& entry) {
  require(!source_.checkpoint.empty(), "the graph is not frozen: the variable '{}' needs a checkpoint", entry.key);
  require(contains(entry.key), "the variable '{}' is not in the checkpoint {}", entry.key,
          checkpoint().prefix().string());
  Tensor whole = checkpoint().read(entry.key);
  if (entry.starts.empty()) return whole;
  return Op(ops::Slice{})({whole, vector_tensor(entry.starts), vector_tensor(entry.sizes)})[0];
}

bool SavedVariables::goes_by_name() const {
  return source_.load_info.restore_op.empty() && source_.load_info.object_graph.objects.empty();
}

// tf.saved_model.load calls a signature's function on the objects that it captured. The graph calls the same function,
// so its last arguments are the nodes of those objects.
std::map<Variable::Id, std::string> SavedVariables::keys_of_captured_variables() {
  const ObjectGraph& graph = source_.load_info.object_graph;
  if (graph.objects.empty() || source_.checkpoint.empty()) return {};
  const std::map<int, std::string> keys = keys_of_objects(graph, checkpoint());
  const NodeIndex index(source_.nodes);
  std::map<Variable::Id, std::string> found;
  for (const SourceNode& call : source_.nodes) {
    if (!call.op.ends_with("PartitionedCall")) continue;
    const auto captures = graph.captures.find(call.attrs->function("f").name);
    if (captures == graph.captures.end()) continue;
    auto argument = std::find_if(call.inputs.rbegin(), call.inputs.rend(),
                                 [](const std::string& input) { return !input.starts_with('^'); });
    for (auto object = captures->second.rbegin(); object != captures->second.rend(); ++object, ++argument) {
      const bool is_known = *object >= 0 && *object < std::ssize(graph.objects);
      if (argument == call.inputs.rend() || !is_known || !graph.objects[*object].is_one_tensor) break;
      const SourceNode* handle = index.find(TensorName::parse(*argument).node);
      if (handle && handle->op == "VarHandleOp" && keys.contains(*object))
        found.emplace(Variable::Id::of(handle->op, handle->name, *handle->attrs), keys.at(*object));
    }
  }
  return found;
}

std::optional<CheckpointEntry> SavedVariables::entry_of(const Variable& variable) {
  if (goes_by_name()) {
    const auto& partitions = source_.load_info.partitions;
    if (const auto part = partitions.find(variable.node); part != partitions.end()) return part->second;
    for (const std::string& name : {variable.node, variable.id.name}) {
      if (contains(name)) return CheckpointEntry{name};
    }
    return std::nullopt;
  }
  if (!captured_) captured_ = keys_of_captured_variables();
  const auto found = captured_->find(variable.id);
  return found != captured_->end() ? std::optional(CheckpointEntry{found->second}) : std::nullopt;
}

Tensor SavedVariables::read(const Variable& variable) {
  const std::optional<CheckpointEntry> entry = entry_of(variable);
  require(
      entry || goes_by_name() || source_.checkpoint.empty(),
      "the variable '{}' has no value: the model neither restores it from the checkpoint nor initializes it when it "
      "is loaded",
      variable.node);
  return read(entry.value_or(CheckpointEntry{variable.node}));
}

}  // namespace thaw::tf
