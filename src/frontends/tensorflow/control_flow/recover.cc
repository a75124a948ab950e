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

struct Original {
  const Body& body;
  const Guards& guards;
  const MergeGroups& groups;
};

/// What the regions of one If or While take from outside, as edges and nodes of the original body.
struct Captures {
  std::vector<Edge> arguments;
  std::map<Edge, size_t> positions;
  std::set<size_t> controls;
};

/// Makes a Body of the nodes that run directly under one guard. What lies further in becomes an If or a While with
/// bodies of its own, and what lies further out becomes an argument.
class Extractor {
 public:
  Extractor(const Original& original, Guards::Id guard, Captures& captures, int depth)
      : original_(original), guards_(original.guards), guard_(guard), captures_(captures), depth_(depth) {
    require_nesting(depth);
  }

  Edge add(BodyNode node) {
    if (depth_ > 0) count_nodes(1);  // What several branches share is copied into each.
    body_.nodes.push_back(std::move(node));
    return {body_.nodes.size() - 1, 0};
  }

  /// The edge of the new body that stands for one of the original.
  Edge import(Edge edge) {
    const Guards::Id guard = guards_.of(edge);
    const BodyNode& node = original_.body.nodes[edge.node];
    if (guard == Guards::kDead) return add(not_taken(node.name));
    if (guard != guard_ && guards_.contains(guard, guard_)) return capture(edge);
    if (guard != guard_) return {add_choice(node.name, {{edge}}).node, 0};
    switch (guards_.role(edge.node)) {
      case Role::Plain: return {copy(edge.node), edge.port};
      case Role::Merge: return import_merge(edge);
      case Role::Exit: return import_exit(node);
      case Role::LoopMerge: return import_carried(edge);
      case Role::LoopSwitch: require(edge.port == 1, "node '{}' is read after its loop has ended", node.name); break;
      default: break;
    }
    return {copy(edge.node), 0};
  }

  std::optional<size_t> import_control(size_t node) {
    const Guards::Id guard = guards_.of_node(node);
    if (guard == Guards::kDead || !guards_.contains(guard, guard_)) return std::nullopt;
    if (guard != guard_) return captures_.controls.insert(node), std::nullopt;
    const Role role = guards_.role(node);
    return role == Role::Switch || role == Role::LoopSwitch ? copy(node) : import({node, 0}).node;
  }

  /// Imports all that the nodes so far need. The body has no results yet, and is not sorted.
  Body finish() && {
    while (!pending_.empty()) {
      const size_t position = pending_.back();
      pending_.pop_back();
      std::vector<Edge> inputs = body_.nodes[position].inputs;
      for (Edge& input : inputs) input = import(input);
      std::vector<size_t> controls;
      for (const size_t control : std::vector(body_.nodes[position].controls)) {
        if (const auto imported = import_control(control)) controls.push_back(*imported);
      }
      body_.nodes[position].inputs = std::move(inputs);
      body_.nodes[position].controls = std::move(controls);
    }
    return std::move(body_);
  }

 private:
  /// The edges of which one arrives.
  using Alternatives = std::vector<Edge>;

  static BodyNode not_taken(const std::string& name) {
    return BodyNode::refusal(name, "it lies in a branch that is not taken");
  }

  /// Adds a node whose inputs and controls are still those of the original body.
  size_t add_pending(BodyNode node) {
    pending_.push_back(add(std::move(node)).node);
    return pending_.back();
  }

  template <class Make>
  size_t once(std::unordered_map<size_t, size_t>& made, size_t key, const Make& make) {
    const auto found = made.find(key);
    return found != made.end() ? found->second : made[key] = make();
  }

  /// Within its guard, a Switch, an Enter, a LoopCond or a NextIteration only passes its input on.
  size_t copy(size_t index, size_t passed = 0) {
    return once(copies_, index, [&] {
      BodyNode node = original_.body.nodes[index];
      if (guards_.role(index) != Role::Plain) {
        const auto attrs = std::make_shared<Attrs>();
        if (node.op.starts_with("Ref")) attrs->set_one(kPassesReference, true);
        node = {node.name, "Identity", attrs, {node.inputs[passed]}, node.controls};
      }
      return add_pending(std::move(node));
    });
  }

  Edge argument(size_t index, size_t original) {
    return {once(arguments_, index,
                 [&] { return add(BodyNode::argument(original_.body.nodes[original].name, index)).node; }),
            0};
  }

  Edge capture(Edge edge) {
    const auto [entry, is_new] = captures_.positions.try_emplace(edge, captures_.arguments.size());
    if (is_new) captures_.arguments.push_back(edge);
    return argument(entry->second, edge.node);
  }

  Edge import_merge(Edge edge) {
    const BodyNode& merge = original_.body.nodes[edge.node];
    if (const std::vector<size_t> live = guards_.live_inputs(edge.node); live.size() == 1) {
      const auto position = static_cast<int32_t>(live[0]);
      return edge.port == 0 ? Edge{copy(edge.node, position), 0}
                            : add(BodyNode::constant(merge.name, scalar_tensor(position)));
    }
    const std::vector<size_t>& group = original_.groups.group_of(edge.node);
    const size_t choice = once(copies_, group[0], [&] {
      std::vector<Alternatives> merges;
      merges.reserve(group.size());
      for (const size_t member : group) merges.push_back(original_.body.nodes[member].inputs);
      return add_choice(merge.name, merges).node;
    });
    const size_t position = std::ranges::lower_bound(group, edge.node) - group.begin();
    return {choice, 2 * position + std::min<size_t>(edge.port, 1)};
  }

  /// The branch of a choice made directly under this guard in which an edge lies.
  const Guards::Guard& branch_of(Edge edge, const std::string& reader) const {
    const Guards::Id guard = guards_.of(edge);
    require(
        guard != guard_ && guards_.contains(guard_, guard) && !guards_[guards_.child_towards(guard_, guard)].is_loop,
        "'{}' is read outside the loop or the branch that it lies in", reader);
    return guards_[guards_.child_towards(guard_, guard)];
  }

  /// An If or a Case with two outputs for each set of alternatives, as a Merge has: the one that arrives, and its
  /// position.
  Edge add_choice(const std::string& name, const std::vector<Alternatives>& merges) {
    const auto is_live = [&](Edge edge) { return guards_.of(edge) != Guards::kDead; };
    const size_t choice = branch_of(*std::ranges::find_if(merges[0], is_live), name).choice;
    Captures captures;
    std::vector<FunctionRef> branches;
    for (size_t port = 0; port < guards_.port_count(choice); ++port) {
      Extractor inner(original_, guards_.of({choice, port}), captures, depth_ + 1);
      std::vector<Edge> results;
      for (const Alternatives& alternatives : merges) {
        std::optional<int32_t> arriving;
        for (int32_t i = 0; i < std::ssize(alternatives); ++i) {
          if (!is_live(alternatives[i])) continue;
          const Guards::Guard& branch = branch_of(alternatives[i], name);
          require(branch.choice == choice && (branch.port != port || !arriving),
                  "no one predicate tells the inputs of '{}' apart", name);
          if (branch.port == port) arriving = i;
        }
        results.push_back(arriving ? inner.import(alternatives[*arriving]) : inner.add(not_taken(name)));
        results.push_back(inner.add(BodyNode::constant(name, scalar_tensor(arriving.value_or(-1)))));
      }
      branches.push_back(function_of(std::move(inner).finish(), std::move(results)));
    }
    const BodyNode& selector = original_.body.nodes[choice];
    const bool is_case = selector.op == "_SwitchN";
    auto attrs = std::make_shared<Attrs>();
    if (is_case) {
      attrs->set("branches", {std::move(branches), true});
    } else {
      attrs->set_one("then_branch", branches.back());
      attrs->set_one("else_branch", branches.front());
    }
    captures.arguments.insert(captures.arguments.begin(), selector.inputs[1]);
    return {add_construct(name, is_case ? "Case" : "If", std::move(attrs), captures), 0};
  }

  size_t position_in_loop(size_t merge) const {
    const std::vector<size_t>& merges = guards_[guards_.of_node(merge)].merges;
    return std::ranges::lower_bound(merges, merge) - merges.begin();
  }

  Edge import_carried(Edge edge) {
    require(edge.port == 0 && guards_[guard_].is_loop, "node '{}' is no proper head of a loop",
            original_.body.nodes[edge.node].name);
    return argument(position_in_loop(edge.node), edge.node);
  }

  Edge import_exit(const BodyNode& exit) {
    const Edge ending = skip_identities(original_.body, exit.inputs[0]);
    const bool is_ending = guards_.role(ending.node) == Role::LoopSwitch && ending.port == 0;
    const size_t merge =
        is_ending ? skip_identities(original_.body, original_.body.nodes[ending.node].inputs[0]).node : ending.node;
    require(is_ending && guards_.role(merge) == Role::LoopMerge, "node '{}' is no proper end of a loop", exit.name);
    const Guards::Id loop = guards_.of_node(merge);
    return {once(loops_, loop, [&] { return add_loop(exit.name, loop); }), position_in_loop(merge)};
  }

  size_t add_loop(const std::string& name, Guards::Id id) {
    const Guards::Guard& loop = guards_[id];
    require(loop.conditions.size() == 1, "the loop that ends in '{}' has {} conditions", name, loop.conditions.size());
    Captures captures;
    std::vector<Edge> next_values;
    for (const size_t merge : loop.merges) {
      const std::vector<Edge>& inputs = original_.body.nodes[merge].inputs;
      const size_t back = guards_.role(inputs[0].node) == Role::NextIteration ? 0 : 1;
      const size_t enter = inputs[1 - back].node;
      require(guards_.role(enter) == Role::Enter, "node '{}' is no proper head of a loop",
              original_.body.nodes[merge].name);
      captures.arguments.push_back(original_.body.nodes[enter].inputs[0]);
      captures.controls.insert(original_.body.nodes[enter].controls.begin(),
                               original_.body.nodes[enter].controls.end());
      next_values.push_back(inputs[back]);
    }
    Extractor inner(original_, id, captures, depth_ + 1);
    for (Edge& value : next_values) value = inner.import(value);
    const Edge condition = inner.import({loop.conditions[0], 0});
    Body nodes = std::move(inner).finish();
    while (next_values.size() < captures.arguments.size()) {
      nodes.nodes.push_back(BodyNode::argument(name, next_values.size()));
      next_values.push_back({nodes.nodes.size() - 1, 0});
    }
    auto attrs = std::make_shared<Attrs>();
    const LoopHalves halves = split_loop(std::move(nodes), condition, std::move(next_values));
    attrs->set_one("cond", FunctionRef{.body = std::make_shared<const Body>(halves.test)});
    attrs->set_one("body", FunctionRef{.body = std::make_shared<const Body>(halves.step)});
    return add_construct(name, "While", std::move(attrs), captures);
  }

  size_t add_construct(const std::string& name, const char* op, std::shared_ptr<const Attrs> attrs,
                       const Captures& captures) {
    return add_pending(
        {name, op, std::move(attrs), captures.arguments, {captures.controls.begin(), captures.controls.end()}});
  }

  static FunctionRef function_of(Body body, std::vector<Edge> results) {
    body.results = std::move(results);
    return {.body = std::make_shared<const Body>(sorted(std::move(body)))};
  }

  const Original& original_;
  const Guards& guards_;
  Guards::Id guard_;
  Captures& captures_;
  int depth_;
  Body body_;
  std::vector<size_t> pending_;
  std::unordered_map<size_t, size_t> copies_;
  std::unordered_map<size_t, size_t> arguments_;
  std::unordered_map<size_t, size_t> loops_;
};

}  // namespace

Body recover_control_flow(Body body) {
  mark_unthreaded_tensor_arrays(body);
  const Guards guards(body);
  bool is_plain = true;
  for (size_t node = 0; node < body.nodes.size(); ++node) is_plain = is_plain && guards.role(node) == Role::Plain;
  if (is_plain) return body;

  const MergeGroups groups(body, guards);
  const Original original{body, guards, groups};
  Captures none;
  Extractor extractor(original, Guards::kRoot, none, 0);
  std::vector<Edge> results = body.results;
  for (Edge& result : results) result = extractor.import(result);
  std::vector<size_t> required;
  for (const size_t node : body.required) {
    if (const auto imported = extractor.import_control(node)) required.push_back(*imported);
  }
  Body recovered = std::move(extractor).finish();
  recovered.results = std::move(results);
  recovered.required = std::move(required);
  return sorted(std::move(recovered));
}

}  // namespace thaw::tf
