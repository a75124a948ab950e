#include "frontends/tensorflow/control_flow/recover.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/spending.h"
#include "frontends/tensorflow/control_flow/guards.h"
#include "frontends/tensorflow/control_flow/loop_halves.h"
#include "frontends/tensorflow/control_flow/merge_groups.h"
#include "frontends/tensorflow/control_flow/tensor_arrays.h"

namespace thaw::tf {
namespace {

/// The body with Switch and Merge, and what is known of it.
struct Original {
  const Body& body;
  const Guards& guards;
  const MergeGroups& groups;
};

/// What the regions of one If or While take from outside, as edges and nodes of the original body.
struct Captures {
  std::vector<Edge> arguments;
  /// Where each captured edge is among the arguments.
  std::map<Edge, size_t> positions;
  std::set<size_t> controls;
};

/// The inputs of a Merge: edges of which one arrives.
using Alternatives = std::vector<Edge>;

// A Switch reads (data, predicate). On a LoopCond, its port 0 leaves the loop and its port 1 leads into the body.
constexpr size_t kSwitchData = 0;
constexpr size_t kSwitchPredicate = 1;
constexpr size_t kLeavingPort = 0;
constexpr size_t kStayingPort = 1;
// A Merge gives the value that arrived, and then the position of the input that brought it.
constexpr size_t kMergeValuePort = 0;
constexpr size_t kMergePositionPort = 1;
constexpr size_t kMergePorts = 2;

BodyNode not_taken(const std::string& name) { return BodyNode::refusal(name, "it lies in a branch that is not taken"); }

size_t position_among(const std::vector<size_t>& ascending, size_t item) {
  return std::ranges::lower_bound(ascending, item) - ascending.begin();
}

FunctionRef function_of(Body body) { return {.body = std::make_shared<const Body>(std::move(body))}; }

/// The node that `make` gives, which is called only the first time for each key.
template <class Make>
size_t cached(std::unordered_map<size_t, size_t>& cache, size_t key, const Make& make) {
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  const size_t node = make();
  cache[key] = node;
  return node;
}

/// Makes a Body of the nodes that run directly under one guard. What lies further in becomes an If or a While with
/// bodies of its own, and what lies further out becomes an argument.
///
/// A node is copied with its original inputs, which finish() imports later, so that a long chain needs no deep stack.
class Extractor {
 public:
  Extractor(const Original& original, Guards::Id guard, Captures& captures, int depth)
      : original_(original), guards_(original.guards), guard_(guard), captures_(captures), depth_(depth) {
    require_nesting(depth);
  }

  /// The edge of the new body that stands for one of the original.
  Edge import(Edge edge) {
    const Guards::Id guard = guards_.of(edge);
    const BodyNode& node = original_node(edge.node);
    if (guard == Guards::kDead) return add(not_taken(node.name));
    if (guard != guard_) {
      const bool is_further_out = guards_.contains(guard, guard_);
      return is_further_out ? capture(edge) : Edge{add_conditional(node.name, {{edge}}), kMergeValuePort};
    }
    switch (guards_.role(edge.node)) {
      case Role::Plain: return {copy(edge.node), edge.port};
      case Role::Merge: return import_merge(edge);
      case Role::Exit: return import_exit(node);
      case Role::LoopMerge: return import_loop_value(edge);
      case Role::LoopSwitch:
        require(edge.port == kStayingPort, "node '{}' is read after its loop has ended", node.name);
        return {copy(edge.node), 0};
      default: return {copy(edge.node), 0};
    }
  }

  /// The nodes of the new body that stand for these control inputs. For one further out, the whole If or While waits.
  std::vector<size_t> import_controls(const std::vector<size_t>& nodes) {
    std::vector<size_t> imported;
    for (const size_t node : nodes) {
      const Guards::Id guard = guards_.of_node(node);
      if (guard == guard_) {
        const bool is_switch = guards_.role(node) == Role::Switch || guards_.role(node) == Role::LoopSwitch;
        imported.push_back(is_switch ? copy(node) : import({node, 0}).node);
      } else if (guard != Guards::kDead && guards_.contains(guard, guard_)) {
        captures_.controls.insert(node);
      }
    }
    return imported;
  }

  /// Imports all that the nodes so far need. The body has no results yet, and is not sorted.
  Body finish() && {
    while (!pending_.empty()) {
      const size_t position = pending_.back();
      pending_.pop_back();
      // Copies, since importing adds nodes and so moves this one.
      std::vector<Edge> inputs = body_.nodes[position].inputs;
      std::vector<size_t> controls = body_.nodes[position].controls;
      for (Edge& input : inputs) input = import(input);
      controls = import_controls(controls);
      body_.nodes[position].inputs = std::move(inputs);
      body_.nodes[position].controls = std::move(controls);
    }
    return std::move(body_);
  }

 private:
  const BodyNode& original_node(size_t index) const { return original_.body.nodes[index]; }
  bool is_live(Edge edge) const { return guards_.of(edge) != Guards::kDead; }

  Edge add(BodyNode node) {
    if (depth_ > 0) count_nodes(1);  // What several branches share is copied into each.
    body_.nodes.push_back(std::move(node));
    return {body_.nodes.size() - 1, 0};
  }

  /// Adds a node whose inputs and controls are still those of the original body.
  size_t add_pending(BodyNode node) {
    pending_.push_back(add(std::move(node)).node);
    return pending_.back();
  }

  /// Adds an If, a Case or a While.
  size_t add_with_regions(const std::string& name, const char* op, std::shared_ptr<const Attrs> attrs,
                          const Captures& captures) {
    std::vector<size_t> controls(captures.controls.begin(), captures.controls.end());
    return add_pending({name, op, std::move(attrs), captures.arguments, std::move(controls)});
  }

  /// Within its guard, a Switch, an Enter or the like only passes one input on, and so becomes an Identity.
  size_t copy(size_t index, size_t passed_input = 0) {
    return cached(copies_, index, [&] {
      const BodyNode& node = original_node(index);
      if (guards_.role(index) == Role::Plain) return add_pending(node);
      const auto attrs = std::make_shared<Attrs>();
      if (node.op.starts_with("Ref")) attrs->set_one(kPassesReference, true);
      return add_pending({node.name, "Identity", attrs, {node.inputs[passed_input]}, node.controls});
    });
  }

  Edge argument(size_t position, const std::string& name) {
    return {cached(arguments_, position, [&] { return add(BodyNode::argument(name, position)).node; }), 0};
  }

  Edge capture(Edge edge) {
    const auto [entry, is_new] = captures_.positions.try_emplace(edge, captures_.arguments.size());
    if (is_new) captures_.arguments.push_back(edge);
    return argument(entry->second, original_node(edge.node).name);
  }

  // Branches.

  Edge import_merge(Edge edge) {
    const BodyNode& merge = original_node(edge.node);
    const bool wants_value = edge.port == kMergeValuePort;
    if (const std::vector<size_t> live = guards_.live_inputs(edge.node); live.size() == 1) {
      if (wants_value) return {copy(edge.node, live[0]), 0};
      return add(BodyNode::constant(merge.name, scalar_tensor(static_cast<int32_t>(live[0]))));
    }
    const std::vector<size_t>& group = original_.groups.group_of(edge.node);
    const size_t conditional = cached(copies_, group[0], [&] {
      std::vector<Alternatives> merges;
      merges.reserve(group.size());
      for (const size_t member : group) merges.push_back(original_node(member).inputs);
      return add_conditional(merge.name, merges);
    });
    const size_t first_port = kMergePorts * position_among(group, edge.node);
    return {conditional, first_port + (wants_value ? kMergeValuePort : kMergePositionPort)};
  }

  /// The branch, directly under this guard, in which an edge lies.
  const Guards::Guard& branch_of(Edge edge, const std::string& reader) const {
    const Guards::Id guard = guards_.of(edge);
    const bool is_further_in = guard != guard_ && guards_.contains(guard_, guard);
    require(is_further_in && !guards_[guards_.child_towards(guard_, guard)].is_loop,
            "'{}' is read outside the loop or the branch that it lies in", reader);
    return guards_[guards_.child_towards(guard_, guard)];
  }

  /// The position of the alternative that arrives when a Switch takes this port, if any does.
  std::optional<int32_t> arriving(const Alternatives& alternatives, Edge taken, const std::string& name) const {
    std::optional<int32_t> found;
    for (int32_t i = 0; i < std::ssize(alternatives); ++i) {
      if (!is_live(alternatives[i])) continue;
      const Guards::Guard& branch = branch_of(alternatives[i], name);
      const bool arrives = branch.port == taken.port;
      require(branch.first_switch == taken.node && !(arrives && found),
              "no one predicate tells the inputs of '{}' apart", name);
      if (arrives) found = i;
    }
    return found;
  }

  /// What runs when a Switch takes this port. It has two results for each Merge, as the Merge has.
  FunctionRef extract_branch(Edge taken, const std::vector<Alternatives>& merges, const std::string& name,
                             Captures& captures) const {
    Extractor inner(original_, guards_.of(taken), captures, depth_ + 1);
    std::vector<Edge> results;
    for (const Alternatives& alternatives : merges) {
      const std::optional<int32_t> position = arriving(alternatives, taken, name);
      results.push_back(position ? inner.import(alternatives[*position]) : inner.add(not_taken(name)));
      results.push_back(inner.add(BodyNode::constant(name, scalar_tensor(position.value_or(-1)))));
    }
    Body branch = std::move(inner).finish();
    branch.results = std::move(results);
    return function_of(sorted(std::move(branch)));
  }

  /// Adds the If or the Case that stands for these Merges.
  size_t add_conditional(const std::string& name, const std::vector<Alternatives>& merges) {
    const Edge some_input = *std::ranges::find_if(merges[0], [&](Edge edge) { return is_live(edge); });
    const size_t first_switch = branch_of(some_input, name).first_switch;
    Captures captures;
    std::vector<FunctionRef> branches;
    branches.reserve(guards_.port_count(first_switch));
    for (size_t port = 0; port < guards_.port_count(first_switch); ++port) {
      branches.push_back(extract_branch({first_switch, port}, merges, name, captures));
    }
    const BodyNode& selector = original_node(first_switch);
    captures.arguments.insert(captures.arguments.begin(), selector.inputs[kSwitchPredicate]);

    const auto attrs = std::make_shared<Attrs>();
    if (selector.op == "_SwitchN") {
      attrs->set("branches", {std::move(branches), true});
      return add_with_regions(name, "Case", attrs, captures);
    }
    attrs->set_one("then_branch", branches.back());
    attrs->set_one("else_branch", branches.front());
    return add_with_regions(name, "If", attrs, captures);
  }

  // Loops. Each value that one carries has these nodes, with any number of Identities between them:
  //
  //     Enter -> Merge -> Switch -> Exit
  //                ^        |
  //      NextIteration <- the body

  /// Which of its loop's values a Merge stands for.
  size_t position_in_loop(size_t merge) const { return position_among(guards_[guards_.of_node(merge)].merges, merge); }

  Edge import_loop_value(Edge edge) {
    const std::string& name = original_node(edge.node).name;
    require(edge.port == kMergeValuePort && guards_[guard_].is_loop, "node '{}' is no proper head of a loop", name);
    return argument(position_in_loop(edge.node), name);
  }

  /// The Merge whose last value an Exit gives.
  std::optional<size_t> merge_behind(const BodyNode& exit) const {
    const Edge leaving = skip_identities(original_.body, exit.inputs[0]);
    if (guards_.role(leaving.node) != Role::LoopSwitch || leaving.port != kLeavingPort) return std::nullopt;
    const size_t merge = skip_identities(original_.body, original_node(leaving.node).inputs[kSwitchData]).node;
    return guards_.role(merge) == Role::LoopMerge ? std::optional(merge) : std::nullopt;
  }

  Edge import_exit(const BodyNode& exit) {
    const std::optional<size_t> merge = merge_behind(exit);
    require(merge.has_value(), "node '{}' is no proper end of a loop", exit.name);
    const Guards::Id loop = guards_.of_node(*merge);
    return {cached(loops_, loop, [&] { return add_loop(exit.name, loop); }), position_in_loop(*merge)};
  }

  /// The two sources of a value that a loop carries.
  struct Carried {
    const BodyNode& enter;
    Edge next_iteration;
  };

  Carried carried_by(const BodyNode& merge) const {
    const size_t back_edge = guards_.role(merge.inputs[0].node) == Role::NextIteration ? 0 : 1;
    const size_t enter = merge.inputs[1 - back_edge].node;
    require(guards_.role(enter) == Role::Enter, "node '{}' is no proper head of a loop", merge.name);
    return {original_node(enter), merge.inputs[back_edge]};
  }

  /// Adds a While. Its values are those that the loop carries, and then those that it only reads from outside.
  size_t add_loop(const std::string& name, Guards::Id id) {
    const Guards::Guard& loop = guards_[id];
    require(loop.conditions.size() == 1, "the loop that ends in '{}' has {} conditions", name, loop.conditions.size());
    Captures captures;
    std::vector<Edge> next_values;
    for (const size_t merge : loop.merges) {
      const Carried carried = carried_by(original_node(merge));
      captures.arguments.push_back(carried.enter.inputs[0]);
      captures.controls.insert(carried.enter.controls.begin(), carried.enter.controls.end());
      next_values.push_back(carried.next_iteration);
    }

    Extractor inner(original_, id, captures, depth_ + 1);
    for (Edge& value : next_values) value = inner.import(value);
    const Edge condition = inner.import({loop.conditions[0], 0});
    Body nodes = std::move(inner).finish();
    // What it only reads is handed on unchanged.
    for (size_t position = next_values.size(); position < captures.arguments.size(); ++position) {
      next_values.push_back({nodes.nodes.size(), 0});
      nodes.nodes.push_back(BodyNode::argument(name, position));
    }

    LoopHalves halves = split_loop(std::move(nodes), condition, std::move(next_values));
    const auto attrs = std::make_shared<Attrs>();
    attrs->set_one("cond", function_of(std::move(halves.condition)));
    attrs->set_one("body", function_of(std::move(halves.body)));
    return add_with_regions(name, "While", attrs, captures);
  }

  const Original& original_;
  const Guards& guards_;
  Guards::Id guard_;
  Captures& captures_;
  int depth_;
  Body body_;
  /// The nodes of the new body whose inputs are yet to be imported.
  std::vector<size_t> pending_;
  // The nodes of the new body: by original node, by an argument's position, and by a loop's guard.
  std::unordered_map<size_t, size_t> copies_;
  std::unordered_map<size_t, size_t> arguments_;
  std::unordered_map<size_t, size_t> loops_;
};

bool has_control_flow(const Body& body, const Guards& guards) {
  for (size_t node = 0; node < body.nodes.size(); ++node) {
    if (guards.role(node) != Role::Plain) return true;
  }
  return false;
}

}  // namespace

Body recover_control_flow(Body body) {
  mark_unthreaded_tensor_arrays(body);
  const Guards guards(body);
  if (!has_control_flow(body, guards)) return body;

  const MergeGroups groups(body, guards);
  const Original original{body, guards, groups};
  Captures none;
  Extractor extractor(original, Guards::kRoot, none, 0);
  std::vector<Edge> results = body.results;
  for (Edge& result : results) result = extractor.import(result);
  std::vector<size_t> required = extractor.import_controls(body.required);
  Body recovered = std::move(extractor).finish();
  recovered.results = std::move(results);
  recovered.required = std::move(required);
  return sorted(std::move(recovered));
}

}  // namespace thaw::tf
