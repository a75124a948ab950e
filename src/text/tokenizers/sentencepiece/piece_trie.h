#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace thaw::tokenizers {

/// Finds the pieces that a text starts with.
class PieceTrie {
 public:
  using Entry = std::pair<std::string_view, std::int32_t>;

  PieceTrie() = default;
  /// The keys must differ, and none may be empty.
  explicit PieceTrie(std::vector<Entry> entries);

  /// Calls `take(length, id)` for each, the shortest first. Returns the steps it took.
  template <class Take>
  size_t for_each_prefix(std::string_view text, const Take& take) const {
    size_t length = 0;
    std::uint32_t node = text.empty() ? 0 : first_nodes_[static_cast<std::uint8_t>(text[0])];
    while (node != 0) {
      ++length;
      if (nodes_[node].id >= 0) take(length, nodes_[node].id);
      node = length < text.size() ? child(node, text[length]) : 0;
    }
    return length + 1;
  }

  /// The length of the longest, or 0.
  size_t longest_prefix(std::string_view text) const {
    size_t longest = 0;
    for_each_prefix(text, [&](size_t length, std::int32_t /*id*/) { longest = length; });
    return longest;
  }

 private:
  struct Node {
    std::int32_t id = -1;
    std::uint32_t first_child = 0;
    std::uint32_t child_count = 0;
  };

  /// The root, 0, stands for none.
  std::uint32_t child(std::uint32_t node, char byte) const {
    const size_t found = std::string_view(&labels_[nodes_[node].first_child], nodes_[node].child_count).find(byte);
    return found == std::string_view::npos ? 0 : nodes_[node].first_child + found;
  }

  std::vector<Node> nodes_;
  std::string labels_;  ///< The byte that leads to each node.
  std::array<std::uint32_t, 256> first_nodes_{};
};

}  // namespace thaw::tokenizers
