#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace thaw::runtime {

/// Finds nodes that a shape rule cannot tell apart. Layers repeat, so few of them need be inferred.
class Lookalikes {
 public:
  /// The number of an earlier node with the op, the input types and the constants of this one, but for weights that the
  /// rule does not read. If there is none, this node may stand for later ones.
  std::optional<size_t> find_or_add(const Node& node, size_t number);

 private:
  struct Known {
    const Node* node;
    size_t number;
  };

  /// By the op's name.
  std::multimap<std::string_view, Known> known_;
};

/// Gives `node` the result types of its lookalike, which has been inferred anew. No constant of either may have
/// changed. It returns false where other inputs have come to differ, or the results are more than plain shapes.
bool copy_result_types(const Node& lookalike, Node& node);

}  // namespace thaw::runtime
