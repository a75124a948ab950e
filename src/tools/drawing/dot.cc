#include "tools/drawing/dot.h"

#include <algorithm>
#include <array>
#include <map>
#include <queue>

#include "core/error.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using enum Box::Role;

/// Scopes that are not made of layers are opened only while the drawing has no more boxes than this.
constexpr size_t kBoxesOfSmallDrawing = 40;
/// A scope of layers is opened unless that shows more boxes than this for each.
constexpr size_t kBoxesForLayer = 8;
constexpr size_t kDeepestScope = 12;
constexpr size_t kLongestLine = 60;

/// A line of a label, in which a name from a model can be nothing but text.
std::string escaped(std::string_view line) {
  const std::string shortened =
      line.size() > kLongestLine ? text("...{}", line.substr(line.size() - kLongestLine)) : std::string(line);
  std::string result;
  for (const char letter : harmless(shortened)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return result;
}

struct Scope {
  std::string label;
  std::map<std::string, Scope, std::less<>> children;
  /// The boxes directly in it, and all that are under it.
  std::vector<size_t> own;
  std::vector<size_t> all;
  size_t layers = 0;
  bool is_open = false;

  size_t parts() const { return children.size() + own.size(); }
};

class Drawing {
 public:
  explicit Drawing(const Sketch& sketch) : sketch_(sketch), shown_as_(sketch.size()) {
    for (size_t i = 0; i < sketch.size(); ++i) file_under_scope(i);
    open_scopes();
  }

  std::string write() {
    dot_ = R"(digraph model {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color="#b0b0b0", ranksep=0.25, nodesep=0.2]
  node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", color="#707070", height=0.3]
  edge [fontname=Helvetica, fontsize=9, color="#707070", fontcolor="#505050", arrowsize=0.6]
)";
    write_parts(root_, 0);
    write_arrows();
    return dot_ + "}\n";
  }

 private:
  void file_under_scope(size_t index) {
    const Box& box = sketch_[index];
    Scope* scope = &root_;
    std::string_view rest = box.name;
    for (size_t depth = 0; box.role < Input && depth < kDeepestScope; ++depth) {
      const size_t slash = rest.find('/');
      if (slash == std::string_view::npos) break;
      const std::string label(rest.substr(0, slash));
      scope = &scope->children.try_emplace(label, Scope{label}).first->second;
      scope->all.push_back(index);
      if (box.role != Plain) ++scope->layers;
      rest.remove_prefix(slash + 1);
    }
    scope->own.push_back(index);
  }

  /// The scopes with the most layers come first, and then the smallest.
  void open_scopes() {
    const auto is_later = [](const Scope* a, const Scope* b) {
      return std::pair(a->layers, b->all.size()) < std::pair(b->layers, a->all.size());
    };
    std::priority_queue<Scope*, std::vector<Scope*>, decltype(is_later)> pending(is_later);
    size_t boxes = 1;
    for (pending.push(&root_); !pending.empty();) {
      Scope& scope = *pending.top();
      pending.pop();
      const bool shows_layers = scope.layers > 1 && scope.parts() <= kBoxesForLayer * scope.layers;
      scope.is_open =
          &scope == &root_ || scope.all.size() == 1 || shows_layers || boxes + scope.parts() <= kBoxesOfSmallDrawing;
      if (!scope.is_open) continue;
      boxes += scope.parts() - 1;
      for (auto& child : scope.children) pending.push(&child.second);
    }
  }

  /// `framed` is how much of each name the frames around it show.
  void write_parts(const Scope& scope, size_t framed) {
    for (const size_t box : scope.own) write_box({box}, std::string_view(sketch_[box].name).substr(framed));
    for (const auto& entry : scope.children) {
      const Scope* child = &entry.second;
      std::string label = child->label;
      while (child->own.empty() && child->children.size() == 1) {
        child = &child->children.begin()->second;
        label += '/' + child->label;
      }
      if (child->all.size() == 1) {
        write_parts(*child, framed);
      } else if (child->is_open) {
        dot_ += text("  subgraph cluster{} {{\n  label=\"{}\"\n", clusters_++, escaped(label));
        write_parts(*child, framed + label.size() + 1);
        dot_ += "  }\n";
      } else {
        write_box(child->all, label);
      }
    }
  }

  std::string list_ops(const std::vector<size_t>& boxes, Box::Role role) const {
    constexpr size_t kMostOps = 4;
    const auto distinct_ops = [&](Box::Role least) {
      std::vector<std::string_view> ops;
      for (const size_t box : boxes) {
        const std::string& op = sketch_[box].op;
        if (sketch_[box].role >= least && ops.size() <= kMostOps && std::ranges::find(ops, op) == ops.end())
          ops.push_back(op);
      }
      return ops;
    };
    if (boxes.size() <= kMostOps) return join(distinct_ops(Plain), ", ");
    const std::string count = text("{} nodes", boxes.size());
    return role == Plain ? count : text("{}; {}", join(distinct_ops(role), ", "), count);
  }

  void write_box(const std::vector<size_t>& boxes, std::string_view label) {
    static constexpr std::array kColours = {"#f2f2f2", "#cfe2f7", "#f7c6c6", "#d5efd0", "#fde9b8"};
    Box::Role role = Plain;
    for (const size_t box : boxes) {
      role = std::max(role, sketch_[box].role);
      shown_as_[box] = boxes[0];
    }
    dot_ += text("  n{} [label=\"{}\\n{}\", fillcolor=\"{}\"{}]\n", boxes[0], escaped(label),
                 escaped(list_ops(boxes, role)), kColours.at(static_cast<size_t>(role)),
                 boxes.size() > 1 ? ", penwidth=2" : "");
  }

  /// Of several tensors between two boxes, the one with the longest shape is named.
  void write_arrows() {
    std::map<std::pair<size_t, size_t>, std::string_view> arrows;
    for (size_t to = 0; to < sketch_.size(); ++to) {
      for (const Arrow& arrow : sketch_[to].inputs) {
        if (shown_as_[arrow.from] == shown_as_[to]) continue;
        std::string_view& shape = arrows[{shown_as_[arrow.from], shown_as_[to]}];
        if (arrow.shape.size() > shape.size()) shape = arrow.shape;
      }
    }
    for (const auto& [ends, shape] : arrows)
      dot_ += text("  n{} -> n{} [label=\" {}\"]\n", ends.first, ends.second, shape);
  }

  const Sketch& sketch_;
  Scope root_;
  /// For each box, the first one of the group that it is drawn in.
  std::vector<size_t> shown_as_;
  size_t clusters_ = 0;
  std::string dot_;
};

}  // namespace

std::string to_dot(const Sketch& sketch) { return Drawing(sketch).write(); }

}  // namespace thaw::tools
