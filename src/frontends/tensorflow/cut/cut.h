#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

struct TensorName {
  std::string node;
  size_t port = 0;

  /// From "node" or "node:port".
  static TensorName parse(std::string_view spelled);
  auto operator<=>(const TensorName&) const = default;
};

/// "node:port"
std::string to_string(const TensorName& name);

/// Finds nodes by name.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<SourceNode>& nodes);

  /// Null if there is none. Refuses a name that several nodes have.
  const SourceNode* find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const SourceNode*> nodes_;
};

/// The part of the graph that the fetches and the targets need. Feed i becomes argument i, and nothing behind it is
/// looked at.
Body cut_graph(const Source& source, const std::vector<TensorName>& feeds, const std::vector<TensorName>& fetches,
               const std::vector<std::string>& targets = {});

/// The part of the graph that running these nodes needs. Those that the file lacks are left out.
Body cut_targets(const Source& source, const std::vector<TensorName>& feeds, const std::vector<std::string>& targets);

/// The nodes that run in any call of a function, whether or not a result needs them.
std::vector<std::string> required_nodes(const SourceFunction& function);

/// The part of a function that these of its results and these nodes need.
Body cut_function(const Source& source, const SourceFunction& function, const std::vector<std::string>& results,
                  const std::vector<std::string>& required);

}  // namespace thaw::tf
