#pragma once

#include <optional>

#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/translate/binding.h"
#include "frontends/trace.h"

namespace thaw::tf {

/// Writes a Trace while nodes are translated.
class Tracer {
 public:
  explicit Tracer(frontends::Trace& trace) : trace_(trace) { trace_.clear(); }

  /// Gives each binding its origin.
  void add_feeds(const std::vector<Feed>& feeds, Bindings& bindings);
  void mark_fetches(const Bindings& bindings);

  void enter(const BodyNode& node) { entered_.emplace_back(&node, trace_.size()); }
  /// The place of the node that was entered last. Absent for a call, since the nodes of its body stand for it.
  std::optional<size_t> leave(const Bindings& inputs, const Bindings& outputs, bool has_failed,
                              const Attrs::Names& asked_attributes);

 private:
  frontends::Trace& trace_;
  /// The calls, and then the node, each with the size that the trace had before it.
  std::vector<std::pair<const BodyNode*, size_t>> entered_;
};

}  // namespace thaw::tf
