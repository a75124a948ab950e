#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

/// The calls that a signature makes, directly or not, which gives each node inside a function a name of its own.
///
/// Such a node has four spellings. Messages print the first that no other node has, and any that only it has finds it:
///
///     MatMul                                            as in its function
///     model/dense/MatMul                                with the scopes of the calls, as `inspect` draws it
///     Call/model/dense/Call/MatMul                      with the calls, as TensorFlow prints it
///     Call/serve/model/dense/Call/dense_fn/MatMul       with their functions too
class CallTree {
 public:
  /// One call of a function. The first stands for the graph itself.
  struct CallSite {
    size_t parent = 0;
    const SourceNode* caller = nullptr;
    std::string function;
    const std::vector<SourceNode>* nodes = nullptr;
    /// The outermost site, from here up, that is a branch or a part of a loop.
    std::optional<size_t> outermost_region;
    int64_t depth = 0;
    /// The nodes that are not printed as in their function.
    std::map<std::string, std::string> renamed;
  };

  struct Place {
    size_t site = 0;
    const SourceNode* node = nullptr;
  };

  /// Without `outputs` it has all the calls of the graph. Beyond the limits it has none: nodes are then
  /// printed as in their functions, and cannot be cut at.
  CallTree(const Source& source, const std::vector<std::string>& outputs, const Limits& limits);

  /// Each comes after its parent.
  const CallSite& site(size_t index) const { return sites_[index]; }
  /// The call of a function by the node that is printed as `caller`.
  std::optional<size_t> site_of(const std::string& caller, const std::string& function) const;

  const std::string& printed_name(size_t site, const std::string& node) const;
  std::vector<std::string_view> printed_names() const;
  /// The nodes inside functions that have this spelling. A printed name finds only its node.
  std::vector<Place> find(std::string_view name) const;

 private:
  void add_calls(size_t parent, const SourceNode& caller, const Source& source, const Limits& limits);
  std::string spelling(const Place& place, int kind) const;
  bool is_full(const Limits& limits) const;
  /// False if the names would take too much memory.
  bool name_nodes();

  std::vector<CallSite> sites_;
  std::vector<Place> places_;
  std::map<std::pair<std::string, std::string>, size_t> by_caller_;
};

}  // namespace thaw::tf
