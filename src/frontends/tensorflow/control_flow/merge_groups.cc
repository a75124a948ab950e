#include "frontends/tensorflow/control_flow/merge_groups.h"

namespace thaw::tf {
namespace {

/// Whether a node lies in a branch under `outside`, and is more than a constant or a copy of what the branch is given.
bool is_work_within(const Body& body, const Guards& guards, size_t index, Guards::Id outside) {
  const Guards::Id guard = guards.of_node(index);
  if (guard == Guards::kDead || guards.contains(guard, outside) || body.nodes[index].op == "Const") return false;
  const size_t copied = skip_identities(body, {index, 0}).node;
  return guards.role(copied) != Role::Switch || guards.of_node(copied) != outside;
}

}  // namespace

MergeGroups::MergeGroups(const Body& body, const Guards& guards) {
  // For a node, seen from a guard outside it: the first Merge to reach it.
  std::map<std::pair<Guards::Id, size_t>, size_t> owners;
  for (size_t merge = 0; merge < body.nodes.size(); ++merge) {
    if (guards.role(merge) != Role::Merge || guards.live_inputs(merge).size() < 2) continue;
    leaders_[merge] = merge;
    const Guards::Id outside = guards.of_node(merge);
    for (std::vector<size_t> pending{merge}; !pending.empty();) {
      const BodyNode& node = body.nodes[pending.back()];
      pending.pop_back();
      std::vector<size_t> sources = node.controls;
      for (const Edge& input : node.inputs) sources.push_back(input.node);
      for (const size_t source : sources) {
        if (!is_work_within(body, guards, source, outside)) continue;
        const auto [owner, is_new] = owners.try_emplace({outside, source}, merge);
        if (is_new) pending.push_back(source);
        leaders_[leader(merge)] = leader(owner->second);
      }
    }
  }
  for (auto& [merge, its_leader] : leaders_) {
    its_leader = leader(merge);
    members_[its_leader].push_back(merge);
  }
}

// Union-find, with path halving.
size_t MergeGroups::leader(size_t merge) {
  while (leaders_[merge] != merge) merge = leaders_[merge] = leaders_[leaders_[merge]];
  return merge;
}

}  // namespace thaw::tf
