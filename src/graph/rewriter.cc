#include "graph/rewriter.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <unordered_map>

#include "core/spending.h"
#include "graph/inference.h"

namespace thaw {
namespace {

// A graph is right after any sweep, so patterns that undo each other cost a user time and nothing else.
constexpr int kMostSweeps = 24;
// Larger constants are seldom equal, and hashing them would cost a pass over the weights.
constexpr size_t kMostMergedBytes = 256;
// A node is compared with at most so many earlier ones of one hash.
constexpr size_t kMostAlike = 32;

size_t hash_of(const Node& node) {
  size_t hash = std::hash<std::string_view>()(node.op().name());
  if (const auto* constant = node.as<Constant>()) {
    const auto bytes = constant->value.bytes();
    return bytes.size() > kMostMergedBytes
               ? std::hash<const void*>()(bytes.data())
               : std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  for (const Value* input : node.inputs()) hash = hash * 31 + std::hash<const void*>()(input);
  return hash;
}

class Sweep {
 public:
  Sweep(Graph& graph, std::span<const Pattern> patterns, bool may_not_run)
      : graph_(graph), patterns_(patterns), may_not_run_(may_not_run), seen_(graph.nodes().size()) {}

  /// Returns whether another sweep might find more.
  bool run() {
    Rewriter at_start(graph_, graph_.nodes().begin());
    for (Value* input : graph_.inputs()) replace_if_constant(input, at_start);
    for (auto position = graph_.nodes().begin(); position != graph_.nodes().end(); ++position) {
      throw_if_stopped();
      if (!position->is_erased()) visit(position);
    }
    graph_.collect_garbage();
    return changed_;
  }

  /// The name of the pattern that fired last, if any did.
  std::string_view last_pattern() const { return last_pattern_; }

 private:
  void visit(Graph::Position position) {
    Node& node = *position;
    if (node.as<Constant>()) {
      eliminate_if_duplicate(node);
      return;
    }
    if (!may_not_run_) {
      refresh_types(node);
    } else if (!try_refresh_types(node)) {
      return;
    }
    Rewriter rewriter(graph_, position);
    if (fold_constants(node, rewriter) || eliminate_if_duplicate(node)) return;
    for (const Pattern& pattern : patterns_) {
      if (apply(pattern, node, rewriter)) {
        changed_ = true;
        last_pattern_ = pattern.name;
        return;
      }
    }
    for (const auto& region : node.regions()) {
      Sweep inner(*region, patterns_, /*may_not_run=*/true);
      if (inner.run()) changed_ = true;
      if (!inner.last_pattern_.empty()) last_pattern_ = inner.last_pattern_;
    }
  }

  static bool apply(const Pattern& pattern, Node& node, Rewriter& rewriter) {
    try {
      return pattern.apply(node, rewriter);
    } catch (Error& error) {
      rethrow_as(error, text("node '{}', in the rewrite {}: {}", node.name(), pattern.name, error.what()));
    }
  }

  void replace_if_constant(Value* value, Rewriter& rewriter) {
    if (!value->type.is_constant() || value->uses().empty()) return;
    value->replace_with(rewriter.constant(value->type.value));
    changed_ = true;
  }

  bool fold_constants(Node& node, Rewriter& rewriter) {
    const Values outputs = node.outputs();
    if (std::ranges::all_of(node.inputs(), [](const Value* input) { return input->type.is_constant(); })) {
      OutputTypes types;
      for (const Value* output : outputs) types.push_back(output->type);
      if (const auto folded = fold(node.op(), node.inputs(), types)) {
        Values constants;
        for (const Tensor& tensor : *folded) constants.push_back(rewriter.constant(tensor));
        return changed_ = Rewriter::replace(node, constants);
      }
    }
    for (Value* output : outputs) replace_if_constant(output, rewriter);
    if (node.is_read() || node.has_effect()) return false;
    Graph::erase(node);
    return true;
  }

  /// Common subexpression elimination: the readers of a node read an earlier, equal one instead.
  bool eliminate_if_duplicate(Node& node) {
    if (node.op().purity() == Purity::Volatile || !node.regions().empty()) return false;
    // Siblings that differ only in attributes share a hash. Describing them is slow, so it waits until they are many.
    // If even that does not tell them apart, the rest stay unmerged, which keeps a sweep linear.
    size_t hash = hash_of(node);
    for (const bool is_last_try : {false, true}) {
      size_t alike = 0;
      for (auto [entry, end] = seen_.equal_range(hash); entry != end; ++entry, ++alike) {
        const Node& earlier = *entry->second;
        if (!earlier.is_erased() && earlier.inputs() == node.inputs() && earlier.op() == node.op())
          return Rewriter::replace(node, earlier.outputs());
      }
      if (alike < kMostAlike) {
        seen_.emplace(hash, &node);
        break;
      }
      if (!is_last_try) hash = hash * 31 + std::hash<std::string>()(node.op().describe());
    }
    return false;
  }

  Graph& graph_;
  std::span<const Pattern> patterns_;
  /// The graph is a branch or a loop's body, so a node whose inputs do not fit is no error yet.
  bool may_not_run_;
  bool changed_ = false;
  std::string_view last_pattern_;
  std::unordered_multimap<size_t, const Node*> seen_;
};

/// The tests set THAW_STRICT_REWRITES. It aborts, since many of them accept an Error.
void abort_if_strict(std::string_view pattern) {
  if (pattern.empty() || std::getenv("THAW_STRICT_REWRITES") == nullptr) return;
  std::fputs(text("thaw: the rewrite {} still fires after {} sweeps\n", pattern, kMostSweeps).c_str(), stderr);
  std::abort();
}

}  // namespace

Rewriter::Rewriter(Graph& graph, Graph::Position matched) : Builder(graph) {
  move_before(matched);
  if (matched != graph.nodes().end()) set_provenance(matched->provenance());
}

bool Rewriter::replace(Node& node, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) node.output(i)->replace_with(values[i]);
  Graph::erase(node);
  return true;
}

void rewrite(Graph& graph, std::span<const Pattern> patterns) {
  graph.collect_garbage();
  for (int sweeps = 1;; ++sweeps) {
    Sweep sweep(graph, patterns, /*may_not_run=*/false);
    if (!sweep.run()) return;
    if (sweeps == kMostSweeps) {
      abort_if_strict(sweep.last_pattern());
      patterns = {};  // The sweeps that follow leave the types fresh.
    }
  }
}

}  // namespace thaw
