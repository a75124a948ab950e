#include "export/obstacles.h"

namespace thaw::exporting {
namespace {

std::string listed(const std::vector<Obstacle>& obstacles) {
  std::map<std::string, std::vector<std::string_view>> nodes_by_cause;
  for (const auto& [node, op, reason] : obstacles) nodes_by_cause[text("{}: {}", op, reason)].push_back(node);
  std::string lines;
  for (const auto& [cause, nodes] : nodes_by_cause)
    lines +=
        text("\n  {} (node '{}'{})", cause, nodes[0], nodes.size() > 1 ? text(" and {} more", nodes.size() - 1) : "");
  return lines;
}

}  // namespace

Inexpressible::Inexpressible(std::string_view format, std::vector<Obstacle> obstacles, std::string_view advice)
    : Error(ErrorKind::Unsupported, text("{} cannot express this model:{}\n{}", format, listed(obstacles), advice)),
      format(format),
      obstacles(std::move(obstacles)) {}

void Obstacles::add(const Node& node, const std::string& reason) {
  const auto& [name, op] = node.provenance();
  by_node_.emplace(name, Obstacle{name, op.empty() ? std::string(node.op().name()) : op, reason});
}

void Obstacles::add_input(const std::string& name, const std::string& reason) {
  by_node_.emplace(name, Obstacle{name, "Input", reason});
}

void Obstacles::refuse_if_any(std::string_view format) const {
  std::vector<Obstacle> all;
  all.reserve(by_node_.size());
  for (const auto& entry : by_node_) all.push_back(entry.second);
  if (!all.empty()) throw Inexpressible(format, std::move(all));
}

}  // namespace thaw::exporting
