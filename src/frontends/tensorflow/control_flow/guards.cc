#include "frontends/tensorflow/control_flow/guards.h"

#include <algorithm>

#include "core/spending.h"

namespace thaw::tf {

Guards::Guards(const Body& body) : body_(body), roles_(body.nodes.size()), of_node_(body.nodes.size()) {
  for (size_t index = 0; index < body.nodes.size(); ++index) {
    roles_[index] = find_role(body.nodes[index]);
    of_node_[index] = find_guard(index);
    if (of_node_[index] == kDead) continue;
    if (roles_[index] == Role::Switch || roles_[index] == Role::Enter) require_nesting(depth_of(of_node_[index]));
    if (roles_[index] == Role::Switch) open_branches(index);
    if (roles_[index] == Role::LoopMerge) guards_[of_node_[index]].merges.push_back(index);
    if (roles_[index] == Role::LoopCondition) guards_[of_node_[index]].conditions.push_back(index);
  }
}

Role Guards::find_role(const BodyNode& node) const {
  static const std::map<std::string_view, Role> kRoles{
      {"Switch", Role::Switch}, {"_SwitchN", Role::Switch},        {"Merge", Role::Merge},
      {"Enter", Role::Enter},   {"LoopCond", Role::LoopCondition}, {"NextIteration", Role::NextIteration},
      {"Exit", Role::Exit}};
  const auto found = kRoles.find(std::string_view(node.op).substr(node.op.starts_with("Ref") ? 3 : 0));
  if (found == kRoles.end()) return Role::Plain;
  const Role role = found->second;
  require(node.inputs.size() >= (role == Role::Switch ? 2 : 1), "node '{}' ({}) lacks an input", node.name, node.op);
  const auto loops_back = [&](const Edge& input) { return is_next_iteration(body_.nodes[input.node]); };
  const auto back_edges = std::ranges::count_if(node.inputs, loops_back);
  if (back_edges > 0) {
    require(role == Role::Merge && back_edges == 1 && node.inputs.size() == 2, "node '{}' is no proper head of a loop",
            node.name);
    return Role::LoopMerge;
  }
  const bool on_loop_condition =
      role == Role::Switch && roles_[skip_identities(body_, node.inputs[1]).node] == Role::LoopCondition;
  return on_loop_condition ? Role::LoopSwitch : role;
}

Guards::Id Guards::find_guard(size_t index) {
  const BodyNode& node = body_.nodes[index];
  if (roles_[index] == Role::Merge) return guard_of_merge(index);
  const Id guard = deepest_input(node);
  if (guard == kDead) return kDead;
  if (roles_[index] == Role::Enter) return enter_loop(node, guard);
  if (roles_[index] != Role::Exit) return guard;
  require(guards_[guard].is_loop, "node '{}' leaves a loop that it is not in", node.name);
  return guards_[guard].parent;
}

Guards::Id Guards::deepest_input(const BodyNode& node) const {
  std::vector<Id> inputs;
  for (const Edge& input : node.inputs) {
    if (!is_next_iteration(body_.nodes[input.node])) inputs.push_back(of(input));
  }
  for (const size_t control : node.controls) inputs.push_back(of_node_[control]);
  if (std::ranges::find(inputs, kDead) != inputs.end()) return kDead;
  Id deepest = kRoot;
  for (const Id guard : inputs) {
    if (contains(guard, deepest)) continue;
    require(contains(deepest, guard), "node '{}' reads from branches or loops that are not nested", node.name);
    deepest = guard;
  }
  return deepest;
}

Guards::Id Guards::guard_of_merge(size_t index) const {
  Id common = kDead;
  for (const size_t position : live_inputs(index)) {
    const Id guard = of(body_.nodes[index].inputs[position]);
    if (common == kDead) common = guard;
    while (!contains(common, guard)) common = guards_[common].parent;
  }
  return common;
}

Guards::Id Guards::enter_loop(const BodyNode& enter, Id outside) {
  const auto [entry, is_new] = loops_.try_emplace(enter.attrs->string("frame_name"), guards_.size());
  if (is_new) guards_.push_back({.parent = outside, .is_loop = true});
  // Some of a loop's inputs may come from further out than the loop itself is.
  Id& parent = guards_[entry->second].parent;
  if (contains(parent, outside) && !contains(entry->second, outside)) parent = outside;
  return entry->second;
}

void Guards::open_branches(size_t index) {
  const Id outside = of_node_[index];
  const Edge predicate = origin(body_.nodes[index].inputs[1]);
  count_nodes(static_cast<int64_t>(port_count(index)) / 4);
  std::vector<Id>& ports = of_ports_[index];
  if (const auto taken = known_port(index, predicate)) {
    ports.assign(port_count(index), kDead);
    ports.at(*taken) = outside;
    return;
  }
  const auto [first, is_new] = first_switches_.try_emplace({outside, predicate}, index);
  if (!is_new) {
    require(port_count(index) == port_count(first->second), "node '{}' has too many branches", body_.nodes[index].name);
    ports = of_ports_[first->second];
    return;
  }
  for (size_t port = 0; port < port_count(index); ++port) {
    ports.push_back(guards_.size());
    guards_.push_back({.parent = outside, .first_switch = index, .port = port});
  }
}

std::optional<size_t> Guards::known_port(size_t index, Edge predicate) const {
  const size_t last = port_count(index) - 1;
  if (const BodyNode& source = body_.nodes[predicate.node]; source.op == "Const") {
    return std::min(static_cast<size_t>(to_int(source.attrs->tensor("value"))), last);
  }
  for (Id id = of_node_[index]; id != kRoot; id = guards_[id].parent) {
    const Guard& guard = guards_[id];
    if (!guard.is_loop && origin(body_.nodes[guard.first_switch].inputs[1]) == predicate &&
        port_count(guard.first_switch) == last + 1) {
      return guard.port;
    }
  }
  return std::nullopt;
}

Edge Guards::origin(Edge edge) const {
  for (;;) {
    const BodyNode& node = body_.nodes[edge.node];
    const Role role = roles_[edge.node];
    const bool copies =
        node.op == "Identity" || node.op == "PlaceholderWithDefault" || role == Role::Switch || role == Role::Enter;
    if (!copies || node.inputs.empty()) return edge;
    edge = node.inputs[0];
  }
}

Guards::Id Guards::of(Edge edge) const {
  if (roles_[edge.node] != Role::Switch || of_node_[edge.node] == kDead) return of_node_[edge.node];
  const std::vector<Id>& ports = of_ports_.at(edge.node);
  require(edge.port < ports.size(), "node '{}' has no output {}", body_.nodes[edge.node].name, edge.port);
  return ports[edge.port];
}

size_t Guards::port_count(size_t node) const {
  constexpr int64_t kMostBranches = 4096;
  const int64_t count = body_.nodes[node].attrs->integer("num_outs", 2);
  require(count > 0 && count <= kMostBranches, "node '{}' cannot have {} branches", body_.nodes[node].name, count);
  return count;
}

int64_t Guards::depth_of(Id id) const {
  int64_t depth = 0;
  for (; id != kRoot; id = guards_[id].parent) ++depth;
  return depth;
}

bool Guards::contains(Id outer, Id inner) const {
  while (inner != outer && inner != kRoot) inner = guards_[inner].parent;
  return inner == outer;
}

Guards::Id Guards::child_towards(Id outer, Id inner) const {
  while (guards_[inner].parent != outer) inner = guards_[inner].parent;
  return inner;
}

std::vector<size_t> Guards::live_inputs(size_t merge) const {
  const std::vector<Edge>& inputs = body_.nodes[merge].inputs;
  std::vector<size_t> live;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (of(inputs[position]) != kDead) live.push_back(position);
  }
  return live;
}

}  // namespace thaw::tf
