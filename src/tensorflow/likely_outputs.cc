#include <algorithm>
#include <array>
#include <unordered_map>

#include "tensorflow/endpoints.h"
#include "tensorflow/op_outputs.h"

namespace thaw::tf {
namespace {

template <size_t kCount>
bool has_any(std::string_view name, const std::array<std::string_view, kCount>& parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

/// Whether the node only saves, trains, checks or logs.
bool is_housekeeping(const SourceNode& node) {
  static constexpr auto kOpParts = std::to_array<std::string_view>(
      {"Save", "Restore", "Assign", "Apply", "Summary", "Assert", "NoOp", "Initialized", "InitializeTable", "Enqueue",
       "QueueClose", "QueueSize", "MakeIterator", "IteratorToString", "PrintV2", "BackpropFilter", "CrossEntropy"});
  static constexpr auto kScopes =
      std::to_array<std::string_view>({"/gradients/", "/gradients_", "/save/", "/save_1/", "/report_uninitialized"});
  return has_any(node.op, kOpParts) || has_any("/" + node.name, kScopes);
}

/// Whether the node's result could be what a model is run for.
bool may_be_result(const SourceNode& node) {
  static constexpr auto kOpParts =
      std::to_array<std::string_view>({"Const", "Placeholder", "Variable", "VarHandle", "Switch", "Enter",
                                       "NextIteration", "LoopCond", "Iterator", "Queue", "Dataset"});
  return !has_any(node.op, kOpParts) && !node.name.ends_with("/switch_t") && !node.name.ends_with("/switch_f");
}

/// Who reads whom, by position in the file.
class Readers {
 public:
  explicit Readers(const std::vector<SourceNode>& nodes) : readers_(nodes.size()), is_awaited_(nodes.size()) {
    std::unordered_map<std::string_view, size_t> positions(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) positions[nodes[i].name] = i;
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const std::string& input : nodes[i].inputs) {
        const bool is_control = input.starts_with('^');
        const auto found = positions.find(TensorName::parse(is_control ? input.substr(1) : input).node);
        if (found == positions.end()) continue;
        if (is_control) {
          is_awaited_[found->second] = true;
        } else {
          readers_[found->second].push_back(i);
        }
      }
    }
  }

  const std::vector<size_t>& of(size_t node) const { return readers_[node]; }

  /// Whether another node has it as a control input.
  bool is_awaited(size_t node) const { return is_awaited_[node]; }

  /// Marks the nodes that `is_start` picks, and all that depends on them.
  template <class Test>
  std::vector<bool> downstream(const std::vector<SourceNode>& nodes, const Test& is_start) const {
    std::vector<bool> marked(nodes.size());
    std::vector<size_t> pending;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (is_start(nodes[i])) pending.push_back(i);
    }
    while (!pending.empty()) {
      const size_t node = pending.back();
      pending.pop_back();
      if (!marked[node]) pending.insert(pending.end(), readers_[node].begin(), readers_[node].end());
      marked[node] = true;
    }
    return marked;
  }

 private:
  std::vector<std::vector<size_t>> readers_;
  std::vector<bool> is_awaited_;
};

}  // namespace

std::vector<Endpoint> likely_outputs(const Source& source) {
  const std::vector<SourceNode>& nodes = source.nodes;
  const Readers readers(nodes);
  const std::vector<bool> aside = readers.downstream(
      nodes, [](const SourceNode& node) { return is_housekeeping(node) && !node.op.starts_with("Assign"); });
  const std::vector<bool> fed = readers.downstream(nodes, [](const SourceNode& node) {
    return node.op == "Placeholder" || node.op.starts_with("IteratorGetNext") || node.op.starts_with("QueueDequeue");
  });
  const bool has_inputs = std::ranges::count(fed, true) > 0;

  std::vector<Endpoint> outputs;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const SourceNode& node = nodes[i];
    if (aside[i] || is_housekeeping(node) || !may_be_result(node) || (has_inputs && !fed[i])) continue;
    // What only a loss or a summary reads is a result. What a gradient, a check or an update reads is not.
    const auto is_observer = [&](size_t reader) {
      return nodes[reader].op.ends_with("Summary") || nodes[reader].op.ends_with("WithLogits");
    };
    if (readers.is_awaited(i) || !std::ranges::all_of(readers.of(i), is_observer)) continue;
    const bool has_side_outputs = node.op.starts_with("FusedBatchNorm") || node.op.ends_with("Merge");
    const size_t count = has_side_outputs ? 1 : declared_outputs(node, source).size();
    for (size_t port = 0; port < count; ++port) {
      const TensorName tensor{node.name, port};
      outputs.push_back({count == 1 ? node.name : to_string(tensor), tensor});
    }
  }
  return outputs;
}

}  // namespace thaw::tf
