// Telling ops apart by type and kind, which the compiler checks.

#pragma once

#include <functional>
#include <vector>

#include "export/lowered_ops.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace thaw::exporting {

using B = ops::Binary::Kind;
using U = ops::Unary::Kind;
using R = ops::Reduce::Kind;

constexpr ops::Pool::Kind kMaxPool = ops::Pool::Kind::Max;
constexpr ops::Resize::Method kResizeNearest = ops::Resize::Method::Nearest;
constexpr ops::Resize::Method kResizeBilinear = ops::Resize::Method::Bilinear;

inline bool is_kind(const Node& node, U kind) { return node.is<ops::Unary>() && node.as<ops::Unary>()->kind == kind; }
inline bool is_kind(const Node& node, B kind) { return node.is<ops::Binary>() && node.as<ops::Binary>()->kind == kind; }
inline bool is_kind(const Node& node, R kind) { return node.is<ops::Reduce>() && node.as<ops::Reduce>()->kind == kind; }
inline bool is_kind(const Node& node, ops::Pool::Kind kind) {
  return node.is<ops::Pool>() && node.as<ops::Pool>()->kind == kind;
}
inline bool is_kind(const Node& node, ops::Resize::Method method) {
  return node.is<ops::Resize>() && node.as<ops::Resize>()->method == method;
}

/// Whether the node is of any of these kinds: is_kind(node, B::And, U::Not).
template <class First, class Second, class... Rest>
bool is_kind(const Node& node, First first, Second second, Rest... rest) {
  return is_kind(node, first) || is_kind(node, second, rest...);
}

/// The functions that write a format's nodes. Each serves the type of op that it takes.
template <class Writer>
class Emitters {
 public:
  template <class... Ops>
  explicit Emitters(void (*... emitters)(const Ops&, Writer&))
      : entries_{{[](const Op& op) { return op.is<Ops>(); },
                  [emitters](const Op& op, Writer& writer) { emitters(*op.as<Ops>(), writer); }}...} {}

  bool has_one_for(const Node& node) const { return find(own_op(node)) != nullptr; }

  /// Writes the writer's current node.
  void emit(Writer& writer) const {
    const Op& op = own_op(writer.node());
    const Entry* entry = find(op);
    require(entry != nullptr, ErrorKind::Unsupported, "the format has no op for {}", op.name());
    entry->emit(op, writer);
  }

 private:
  struct Entry {
    bool (*serves)(const Op&);
    std::function<void(const Op&, Writer&)> emit;
  };

  const Entry* find(const Op& op) const {
    for (const Entry& entry : entries_) {
      if (entry.serves(op)) return &entry;
    }
    return nullptr;
  }

  std::vector<Entry> entries_;
};

}  // namespace thaw::exporting
