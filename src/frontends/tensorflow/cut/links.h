#pragma once

#include <functional>
#include <vector>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// Who reads whom among a file's nodes, by position. Inputs that name no node are left out.
class Links {
 public:
  using Marks = std::vector<bool>;
  using Test = std::function<bool(size_t)>;

  explicit Links(const std::vector<SourceNode>& nodes);

  const std::vector<Edge>& inputs(size_t node) const { return inputs_[node]; }
  const std::vector<size_t>& readers(size_t node) const { return readers_[node]; }
  /// Whether another node has it as a control input.
  bool is_awaited(size_t node) const { return is_awaited_[node]; }

  /// The nodes that `is_start` picks and all that depends on them, short of those that `is_barrier` picks.
  Marks downstream(const Test& is_start, const Test& is_barrier = nullptr) const {
    return spread(readers_, is_start, is_barrier);
  }
  /// Those nodes and all that they depend on.
  Marks upstream(const Test& is_start) const { return spread(producers_, is_start, nullptr); }

 private:
  using Neighbours = std::vector<std::vector<size_t>>;
  static Marks spread(const Neighbours& neighbours, const Test& is_start, const Test& is_barrier);

  std::vector<std::vector<Edge>> inputs_;
  Neighbours producers_;
  Neighbours readers_;
  Marks is_awaited_;
};

}  // namespace thaw::tf
