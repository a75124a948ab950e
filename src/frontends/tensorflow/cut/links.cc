#include "frontends/tensorflow/cut/links.h"

#include <unordered_map>

#include "frontends/tensorflow/cut/cut.h"

namespace thaw::tf {

Links::Links(const std::vector<SourceNode>& nodes)
    : inputs_(nodes.size()), producers_(nodes.size()), readers_(nodes.size()), is_awaited_(nodes.size()) {
  std::unordered_map<std::string_view, size_t> positions(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) positions[nodes[i].name] = i;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      const bool is_control = input.starts_with('^');
      const TensorName tensor = TensorName::parse(is_control ? input.substr(1) : input);
      const auto found = positions.find(tensor.node);
      if (found == positions.end()) continue;
      if (is_control) {
        is_awaited_[found->second] = true;
        continue;
      }
      inputs_[i].push_back({found->second, tensor.port});
      producers_[i].push_back(found->second);
      readers_[found->second].push_back(i);
    }
  }
}

Links::Marks Links::spread(const Neighbours& neighbours, const Test& is_start, const Test& is_barrier) {
  Marks marked(neighbours.size());
  std::vector<size_t> pending;
  for (size_t i = 0; i < neighbours.size(); ++i) {
    if (is_start(i)) pending.push_back(i);
  }
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    if (marked[node] || (is_barrier && is_barrier(node))) continue;
    marked[node] = true;
    pending.insert(pending.end(), neighbours[node].begin(), neighbours[node].end());
  }
  return marked;
}

}  // namespace thaw::tf
