#include "frontends/tensorflow/control_flow/tensor_arrays.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/spending.h"

namespace thaw::tf {
namespace {

bool is_array_op(std::string_view op) { return op.starts_with("TensorArray"); }
bool is_write(std::string_view op) {
  return op == "TensorArrayWriteV3" || op == "TensorArrayScatterV3" || op == "TensorArraySplitV3";
}

/// On how many of its outputs a node hands its data on.
size_t passing_ports(std::string_view op) {
  if (op == "Switch") return 2;
  return op == "Identity" || op == "Merge" || op == "Enter" || op == "Exit" || op == "NextIteration" ? 1 : 0;
}

class Tracker {
 public:
  explicit Tracker(const Body& body) : body_(body), is_awaited_(body.nodes.size()) {
    for (size_t node = 0; node < body.nodes.size(); ++node) {
      for (const Edge& input : body.nodes[node].inputs) readers_[input].push_back(node);
      for (const size_t control : body.nodes[node].controls) is_awaited_[control] = true;
    }
    for (const size_t node : body.required) is_awaited_[node] = true;
  }

  bool is_threaded(size_t array) {
    const std::optional<Reach> handle = follow({array, 0}, false);
    const std::optional<Reach> flow = follow({array, 1}, true);
    if (!handle || !flow || handle->ops != flow->ops) return false;
    return std::ranges::none_of(flow->edges, [&](const Edge& edge) {
      const bool forks_before_write = readers_[edge].size() > 1 && flow->before_write.contains(edge);
      return forks_before_write || (is_awaited_[edge.node] && flow->after_write.contains(edge));
    });
  }

 private:
  /// Where a handle or a flow goes.
  struct Reach {
    std::set<Edge> edges;
    std::set<size_t> ops;
    std::set<Edge> before_write;
    std::set<Edge> after_write;
  };
  using Links = std::map<Edge, std::vector<Edge>>;

  static std::set<Edge> spread(std::vector<Edge> pending, Links& links) {
    std::set<Edge> reached;
    while (!pending.empty()) {
      const Edge edge = pending.back();
      pending.pop_back();
      if (reached.insert(edge).second) pending.insert(pending.end(), links[edge].begin(), links[edge].end());
    }
    return reached;
  }

  /// Absent where it goes out of sight, as into a function.
  std::optional<Reach> follow(Edge start, bool is_flow) {
    Reach reach{.edges = {start}};
    Links forward;
    Links backward;
    std::vector<Edge> into_writes;
    std::vector<Edge> out_of_writes;
    for (std::vector pending{start}; !pending.empty();) {
      const Edge edge = pending.back();
      pending.pop_back();
      count_revisit();
      if (results_.contains(edge)) return std::nullopt;
      for (const size_t reader : readers_[edge]) {
        const std::string& op = body_.nodes[reader].op;
        if (!is_array_op(op) && passing_ports(op) == 0) return std::nullopt;
        if (is_array_op(op) && op != "TensorArrayCloseV3") reach.ops.insert(reader);
        const bool writes = is_flow && is_write(op);
        if (writes) {
          into_writes.push_back(edge);
          out_of_writes.push_back({reader, 0});
        }
        for (size_t port = 0; port < (writes ? 1 : passing_ports(op)); ++port) {
          const Edge next{reader, port};
          forward[edge].push_back(next);
          backward[next].push_back(edge);
          if (reach.edges.insert(next).second) pending.push_back(next);
        }
      }
    }
    reach.before_write = spread(into_writes, backward);
    reach.after_write = spread(out_of_writes, forward);
    return reach;
  }

  const Body& body_;
  std::set<Edge> results_{body_.results.begin(), body_.results.end()};
  std::map<Edge, std::vector<size_t>> readers_;
  std::vector<bool> is_awaited_;
};

}  // namespace

void mark_unthreaded_tensor_arrays(Body& body) {
  std::optional<Tracker> tracker;
  for (size_t index = 0; index < body.nodes.size(); ++index) {
    BodyNode& node = body.nodes[index];
    if (node.op != "TensorArrayV3") continue;
    if (!tracker) tracker.emplace(body);
    if (tracker->is_threaded(index)) continue;
    const auto marked = std::make_shared<Attrs>(*node.attrs);
    marked->set_one(kUnthreaded, true);
    node.attrs = marked;
  }
}

}  // namespace thaw::tf
