#pragma once

#include <map>
#include <vector>

#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/translate/binding.h"

namespace thaw::tf {

/// The endpoints that lie inside functions. Cutting the graph cannot reach them, so they are met as calls are inlined.
///
/// A fed tensor enters branches and loops as the value of a variable does. A call that runs only for the sake of a
/// fetched tensor is cut down to what that needs.
class InnerCuts {
 public:
  InnerCuts(const Source& source, const Endpoints& endpoints);

  const CallTree& calls() const { return endpoints_.calls; }
  /// The graph's own part, whose arguments and results are the feeds and the fetches that lie in it.
  const Body& outer_body() const { return bodies_.at(0); }
  /// Null where a call has the usual body of its function.
  const Body* body_at(size_t site) const;

  struct Port {
    size_t port = 0;
    /// Its place among the feeds or the fetches.
    size_t endpoint = 0;
  };
  struct Ports {
    std::vector<Port> fed;
    std::vector<Port> fetched;
  };
  /// Null for a node with no endpoint.
  const Ports* ports_of(size_t site, const BodyNode& node) const;

 private:
  const Endpoints& endpoints_;
  std::map<size_t, Body> bodies_;
  /// A node's attributes tell it from those that control-flow recovery adds under its name.
  std::map<std::pair<size_t, const Attrs*>, Ports> ports_;
};

}  // namespace thaw::tf
