#include "frontends/tensorflow/translate/binding.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace thaw::tf {
namespace {

bool reaches_outside(std::string_view op) {
  static constexpr auto kParts =
      std::to_array<std::string_view>({"PyFunc", "File", "Save", "Restore", "Reader", "Rpc"});
  return std::ranges::any_of(kParts, [&](std::string_view part) { return op.find(part) != std::string_view::npos; });
}

/// The nodes of one unsupported op, by name.
using Nodes = std::map<std::string_view, const Obstacle*>;

std::string describe(std::string_view op, const Nodes& nodes) {
  const Obstacle& first = *nodes.begin()->second;
  std::string line =
      text("{}: {} {} '{}'", op, nodes.size(), nodes.size() == 1 ? "node," : "nodes, such as", first.node);
  if (first.outputs > 1 && !first.gives_handle)
    line += text(", with the results '{0}:0' to '{0}:{1}'", first.node, first.outputs - 1);
  if (first.gives_handle) line += ", whose result is a handle or a variant, which cannot be fed";
  if (op == "XlaCallModule") {
    line +=
        " (a compiled program. Export a Keras model with the TensorFlow backend, or a JAX function with "
        "jax2tf.convert(..., native_serialization=False) in JAX before 0.4.36)";
  }
  return reaches_outside(op) ? line + " (a model may not touch files or run code)" : line;
}

}  // namespace

frontends::Untranslatable explain(const Obstacle& obstacle) {
  std::map<std::string_view, Nodes> unsupported;
  const Obstacle* fault = nullptr;
  std::set<const Obstacle*> seen;
  for (std::vector pending{&obstacle}; !pending.empty();) {
    const Obstacle* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    pending.insert(pending.end(), next->causes.rbegin(), next->causes.rend());
    if (!next->reason.empty()) {
      fault = fault ? fault : next;
    } else if (!next->op.empty()) {
      unsupported[next->op].emplace(next->node, next);
    }
  }
  std::string message;
  if (fault)
    message =
        text("node '{}'{}: {}", fault->node, fault->op.starts_with('_') ? "" : " (" + fault->op + ")", fault->reason);
  if (unsupported.empty()) return {fault ? fault->kind : ErrorKind::BadModel, message};
  std::map<std::string, int64_t> counts;
  message += message.empty() ? "the outputs need ops that thaw does not support:"
                             : "\nThe outputs also need ops that thaw does not support:";
  for (const auto& [op, nodes] : unsupported) {
    counts.emplace(op, nodes.size());
    message += "\n  " + describe(op, nodes);
  }
  return {ErrorKind::Unsupported,
          message + "\nFeed their results as inputs, fetch tensors before them, or register custom ops.",
          std::move(counts)};
}

}  // namespace thaw::tf
