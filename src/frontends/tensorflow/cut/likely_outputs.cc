// A frozen graph's outputs are what nothing reads. A training graph ends in losses, metrics, summaries and updates
// instead, so there the outputs are found from the layers on, up to where they are compared with the labels.
#include <algorithm>
#include <set>

#include "core/spending.h"
#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/cut/links.h"
#include "frontends/tensorflow/formats/op_registry.h"

namespace thaw::tf {
namespace {

using Words = std::initializer_list<std::string_view>;

bool has_any(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

bool is_any(std::string_view op, Words ops) { return std::ranges::find(ops, op) != ops.end(); }

/// Whether the node only saves, trains, checks or logs.
bool is_housekeeping(const SourceNode& node) {
  return has_any(node.op, {"Save", "Restore", "Assign", "Apply", "Summary", "Assert", "NoOp", "Initialized",
                           "InitializeTable", "TableImport", "TableExport", "Enqueue", "QueueClose", "QueueSize",
                           "MakeIterator", "IteratorToString", "PrintV2", "BackpropFilter", "CrossEntropy"}) ||
         has_any("/" + node.name, {"/gradients/", "/gradients_", "/save/", "/save_1/", "/report_uninitialized"});
}

/// Whether the node's result could be what a model is run for.
bool may_be_result(const SourceNode& node) {
  return !has_any(node.op, {"Const", "Placeholder", "Variable", "VarHandle", "Switch", "Enter", "NextIteration",
                            "LoopCond", "Iterator", "Queue", "Dataset"}) &&
         !node.name.ends_with("/switch_t") && !node.name.ends_with("/switch_f");
}

std::string_view outer_scope(std::string_view name) { return name.substr(0, name.find('/') + 1); }

class Finder {
 public:
  explicit Finder(const Source& source)
      : nodes_(source.nodes),
        links_(source.nodes),
        aside_(links_.downstream([&](size_t i) { return is_housekeeping(nodes_[i]) && !op(i).starts_with("Assign"); })),
        fed_(links_.downstream([&](size_t i) { return is_input(nodes_[i]); })) {}

  std::set<size_t> final_results() const {
    const bool has_inputs = std::ranges::count(fed_, true) > 0;
    std::set<size_t> results;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (is_last(i) && (fed_[i] || !has_inputs)) results.insert(i);
    }
    // Quantizing a graph leaves such nodes behind.
    const auto is_leftover = [&](size_t i) { return op(i) == "QuantizeV2" && has_any(nodes_[i].name, {"_eightbit"}); };
    std::erase_if(results, is_leftover);
    return results;
  }

  std::set<size_t> predictions() const {
    const auto is_layer = [&](size_t i) {
      return fed_[i] && !aside_[i] && has_any(op(i), {"Conv", "MatMul", "Einsum", "LSTM", "GRU"});
    };
    const Links::Marks losses = comparisons_with_labels(links_.upstream(is_layer));
    const Links::Marks after_loss = links_.downstream([&](size_t i) { return losses[i]; });
    const Links::Marks is_metric = computed_from_labels(losses, links_.upstream(is_layer));
    const Links::Marks predicted = links_.downstream(is_layer, [&](size_t i) {
      return after_loss[i] || is_housekeeping(nodes_[i]) || is_any(op(i), {"Shape", "ShapeN", "Size", "Rank"});
    });
    const auto is_for_display = [&](size_t reader) { return is_any(op(reader), {"ScalarSummary", "ImageSummary"}); };

    std::set<size_t> results;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (predicted[i] && is_last(i) && !is_metric[i] && std::ranges::none_of(links_.readers(i), is_for_display))
        results.insert(i);
      if (!losses[i]) continue;
      for (const Edge& input : links_.inputs(i)) {
        if (predicted[input.node]) results.insert(before_the_loss(input.node, i, predicted));
      }
    }
    // A loop hands out all its states, whether or not they are wanted.
    const auto is_leftover = [&](size_t i) { return op(i).ends_with("Exit") && links_.readers(i).empty(); };
    if (!std::ranges::all_of(results, is_leftover)) std::erase_if(results, is_leftover);
    return results;
  }

 private:
  const std::string& op(size_t node) const { return nodes_[node].op; }

  /// What only a loss or a summary reads is last. What a gradient, a check or an update reads is not.
  bool is_last(size_t node) const {
    const auto is_observer = [&](size_t reader) {
      return op(reader).ends_with("Summary") || op(reader).ends_with("WithLogits");
    };
    return !aside_[node] && !is_housekeeping(nodes_[node]) && may_be_result(nodes_[node]) && !links_.is_awaited(node) &&
           std::ranges::all_of(links_.readers(node), is_observer);
  }

  /// Labels are inputs that reach no layer. A comparison with them leads on to a sum.
  Links::Marks comparisons_with_labels(const Links::Marks& reaches_layer) const {
    std::set<Edge> data;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const Edge& input : links_.inputs(i)) {
        if (reaches_layer[i] && is_input(nodes_[input.node])) data.insert(input);
      }
    }
    const Links::Marks has_data = links_.downstream(
        [&](size_t i) {
          return std::ranges::any_of(links_.inputs(i), [&](const Edge& input) { return data.contains(input); });
        },
        [&](size_t i) {
          return is_input(nodes_[i]) || is_any(op(i), {"Shape", "ShapeN"});
        });
    const auto is_label = [&](const Edge& input) {
      return fed_[input.node] && !has_data[input.node] && !data.contains(input);
    };
    const Links::Marks is_summed = links_.upstream([&](size_t i) { return is_any(op(i), {"Mean", "Sum", "L2Loss"}); });

    Links::Marks losses(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const bool compares = is_any(op(i), {"Sub", "SquaredDifference", "Mul", "Equal"}) && is_summed[i] &&
                            !reaches_layer[i] && std::ranges::any_of(links_.inputs(i), is_label);
      losses[i] = (compares && !aside_[i]) || has_any(op(i), {"CrossEntropy", "InTopK", "CTCLoss"});
    }
    return losses;
  }

  /// What depends on an input that reaches a loss, but no layer.
  Links::Marks computed_from_labels(const Links::Marks& losses, const Links::Marks& reaches_layer) const {
    const Links::Marks after_layers = links_.downstream([&](size_t i) { return reaches_layer[i]; });
    const Links::Marks is_compared = links_.upstream([&](size_t i) {
      return !after_layers[i] && std::ranges::any_of(links_.readers(i), [&](size_t reader) { return losses[reader]; });
    });
    return links_.downstream([&](size_t i) { return is_compared[i] && is_input(nodes_[i]); });
  }

  /// Steps back over what was only done to suit the comparison.
  size_t before_the_loss(size_t node, size_t loss, const Links::Marks& predicted) const {
    const std::string_view scope = outer_scope(nodes_[loss].name);
    for (size_t steps = 0; steps < nodes_.size(); ++steps) {
      const bool is_adapter =
          is_any(op(node), {"Log", "LogSoftmax", "ArgMax", "Cast", "Maximum", "Minimum"}) ||
          (is_any(op(node), {"Identity", "Reshape"}) && !scope.empty() && outer_scope(nodes_[node].name) == scope);
      if (!is_adapter || links_.inputs(node).empty() || !predicted[links_.inputs(node)[0].node]) break;
      node = links_.inputs(node)[0].node;
    }
    return node;
  }

  const std::vector<SourceNode>& nodes_;
  Links links_;
  Links::Marks aside_;
  Links::Marks fed_;
};

}  // namespace

std::vector<Endpoint> likely_outputs(const Source& source) {
  const Finder finder(source);
  const bool has_variables = std::ranges::any_of(source.nodes, [](const SourceNode& node) {
    return is_any(node.op, {"Variable", "VariableV2", "VarHandleOp"});
  });
  std::set<size_t> results = has_variables ? finder.predictions() : std::set<size_t>();
  if (results.empty()) results = finder.final_results();

  std::vector<Endpoint> outputs;
  for (const size_t i : results) {
    const SourceNode& node = source.nodes[i];
    const bool has_side_outputs = node.op.starts_with("FusedBatchNorm") || node.op.ends_with("Merge");
    const size_t count = has_side_outputs ? 1 : declared_outputs(node, source).size();
    count_nodes(static_cast<int64_t>(count));
    for (size_t port = 0; port < count; ++port) {
      const TensorName tensor{node.name, port};
      outputs.push_back({count == 1 ? node.name : to_string(tensor), tensor});
    }
  }
  return outputs;
}

}  // namespace thaw::tf
