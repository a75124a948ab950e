#include "reach.h"

#include <algorithm>
#include <unordered_set>

namespace thaw::capi {
namespace {

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

void note_node(const proto::Node& node, const TF_Operation& caller, Reach& reach) {
  const std::string& op = node.op();
  if (op.starts_with("InitializeTable") || op.starts_with("LookupTableImport"))
    reach.table_initializers.push_back(&caller);
  reach.reads_checkpoint |= is_among(op, {"Restore", "RestoreSlice", "RestoreV2"});
  reach.has_mutable_table |= op.starts_with("Mutable") && op.find("HashTable") != std::string::npos;
  if (is_among(op, {"MergeV2Checkpoints", "Save", "SaveSlices", "SaveV2", "WriteFile"})) reach.file_writer = op;
}

/// Notes a node, and all that lie in the functions behind it which are not `seen` yet.
void note_with_calls(const NodeGraph& graph, const TF_Operation& caller, std::set<const proto::Function*>& seen,
                     Reach& reach) {
  std::vector<const proto::Node*> pending{&*caller.node};
  const auto call = [&](const std::string& name) {
    const proto::Function* function = graph.function(name);
    if (!function || !seen.insert(function).second) return;
    for (const proto::Node& node : function->node_def()) pending.push_back(&node);
  };
  while (!pending.empty()) {
    const proto::Node& node = *pending.back();
    pending.pop_back();
    note_node(node, caller, reach);
    call(node.op());
    for (const proto::Node::Attr& attr : node.attr()) {
      if (attr.value().has_func()) call(attr.value().func().name());
      for (const auto& function : attr.value().list().func()) call(function.name());
    }
  }
}

}  // namespace

Reach::Reach(NodeGraph& graph, std::span<const TF_Operation* const> roots, std::span<const TF_Output> fed) {
  std::map<std::pair<size_t, int>, size_t> places;
  for (size_t i = 0; i < fed.size(); ++i) places.emplace(std::pair(fed[i].oper->id, fed[i].index), i);
  std::unordered_set<const TF_Operation*> seen;
  std::set<const proto::Function*> seen_functions;
  std::vector<const TF_Operation*> pending(roots.begin(), roots.end());

  const std::scoped_lock lock(graph.mutex);
  while (!pending.empty()) {
    const TF_Operation* operation = pending.back();
    pending.pop_back();
    if (!seen.insert(operation).second) continue;
    if (is_among(operation->node->op(), {"VarHandleOp", "Variable", "VariableV2"})) variables.insert(operation->id);
    note_with_calls(graph, *operation, seen_functions, *this);
    for (const TF_Output input : operation->inputs) {
      const auto place = places.find({input.oper->id, input.index});
      place != places.end() ? void(feeds.insert(place->second)) : pending.push_back(input.oper);
    }
    pending.insert(pending.end(), operation->control_inputs.begin(), operation->control_inputs.end());
  }
}

}  // namespace thaw::capi
