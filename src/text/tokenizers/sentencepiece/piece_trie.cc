#include "text/tokenizers/sentencepiece/piece_trie.h"

#include <algorithm>
#include <queue>
#include <span>

namespace thaw::tokenizers {

// Nodes are numbered level by level, so that each one's children follow each other.
PieceTrie::PieceTrie(std::vector<Entry> entries) : nodes_(1), labels_(1, '\0') {
  struct Pending {
    std::span<const Entry> below;
    size_t depth;
  };
  std::ranges::sort(entries);
  std::queue<Pending> pending({{entries, 0}});
  for (size_t node = 0; !pending.empty(); ++node, pending.pop()) {
    std::span<const Entry> below = pending.front().below;
    const size_t depth = pending.front().depth;
    if (!below.empty() && below[0].first.size() == depth) {
      nodes_[node].id = below[0].second;
      below = below.subspan(1);
    }
    nodes_[node].first_child = nodes_.size();
    while (!below.empty()) {
      const char label = below[0].first[depth];
      const size_t count =
          std::ranges::partition_point(below, [&](const Entry& entry) { return entry.first[depth] == label; }) -
          below.begin();
      if (node == 0) first_nodes_[static_cast<std::uint8_t>(label)] = nodes_.size();
      ++nodes_[node].child_count;
      nodes_.emplace_back();
      labels_ += label;
      pending.push({below.first(count), depth + 1});
      below = below.subspan(count);
    }
  }
}

}  // namespace thaw::tokenizers
