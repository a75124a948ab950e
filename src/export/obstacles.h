#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace thaw::exporting {

/// A node of the user's file that cannot be written.
struct Obstacle {
  std::string node;
  std::string op;
  std::string reason;
};

/// The refusal of a program.
struct Inexpressible : Error {
  Inexpressible(std::string_view format, std::vector<Obstacle> obstacles,
                std::string_view advice = "Cut these off with --input or --output, or fix sizes with --shape.");

  std::string format;
  std::vector<Obstacle> obstacles;
};

/// Collects the first reason for each node of the user's file.
class Obstacles {
 public:
  void add(const Node& node, const std::string& reason);
  void add_input(const std::string& name, const std::string& reason);
  void add_all(const Obstacles& others) { by_node_.insert(others.by_node_.begin(), others.by_node_.end()); }
  /// Throws one Inexpressible that lists them all, if there are any.
  void refuse_if_any(std::string_view format) const;

 private:
  std::map<std::string, Obstacle> by_node_;
};

}  // namespace thaw::exporting
