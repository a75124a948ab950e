#pragma once

#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "frontends/tensorflow/cut/body.h"

namespace thaw::tf {

/// The part that a node plays in TensorFlow 1's control flow.
enum class Role : std::uint8_t {
  Plain,
  Switch,
  Merge,
  Enter,
  Exit,
  LoopSwitch,
  LoopMerge,
  LoopCondition,
  NextIteration
};

/// Finds under which conditions, and in which loops, each node of a sorted body runs. These guards form a tree.
class Guards {
 public:
  using Id = size_t;
  static constexpr Id kRoot = 0;
  /// For what never runs, because its predicate is constant or contradicts an outer one.
  static constexpr Id kDead = std::numeric_limits<Id>::max();

  struct Guard {
    Id parent = kRoot;
    bool is_loop = false;
    /// For a branch: the first Switch on its predicate, and the port of that Switch that leads here.
    size_t first_switch = 0;
    size_t port = 0;
    /// For a loop: its Merge nodes, and its LoopCond nodes, of which there should be one.
    std::vector<size_t> merges;
    std::vector<size_t> conditions;
  };

  explicit Guards(const Body& body);

  const Guard& operator[](Id id) const { return guards_[id]; }
  Role role(size_t node) const { return roles_[node]; }
  Id of_node(size_t node) const { return of_node_[node]; }
  Id of(Edge edge) const;
  /// The number of outputs of a Switch.
  size_t port_count(size_t node) const;
  /// Whether `inner` is `outer` or lies within it.
  bool contains(Id outer, Id inner) const;
  /// The child of `outer` that contains `inner`, which must lie strictly within it.
  Id child_towards(Id outer, Id inner) const;
  /// The positions of the inputs of a Merge that are not dead.
  std::vector<size_t> live_inputs(size_t merge) const;

 private:
  int64_t depth_of(Id id) const;
  Role find_role(const BodyNode& node) const;
  Id find_guard(size_t index);
  Id deepest_input(const BodyNode& node) const;
  Id guard_of_merge(size_t index) const;
  Id enter_loop(const BodyNode& enter, Id outside);
  void open_branches(size_t index);
  /// The tensor that a predicate is a copy of.
  Edge origin(Edge edge) const;
  std::optional<size_t> known_port(size_t index, Edge predicate) const;

  const Body& body_;
  std::vector<Guard> guards_{1};
  std::vector<Role> roles_;
  std::vector<Id> of_node_;
  std::map<size_t, std::vector<Id>> of_ports_;
  std::map<std::pair<Id, Edge>, size_t> first_switches_;  // By guard and predicate.
  std::map<std::string, Id> loops_;
};

}  // namespace thaw::tf
