#include "frontends/tensorflow/translate/inner_cuts.h"

#include <set>

#include "frontends/tensorflow/control_flow/recover.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using Names = std::vector<std::string>;

template <class Named>
std::vector<TensorName> outer_tensors(const std::vector<Named>& endpoints) {
  std::vector<TensorName> tensors;
  for (const Endpoint& endpoint : endpoints) {
    if (endpoint.site == 0) tensors.push_back(endpoint.tensor);
  }
  return tensors;
}

/// The nodes that must run whole: those that are required, and those that another node or a result waits for.
std::set<std::string> whole_nodes(const Body& body, const Names& required) {
  std::set<std::string> names(required.begin(), required.end());
  for (const Edge& result : body.results) names.insert(body.nodes[result.node].name);
  for (const BodyNode& node : body.nodes) {
    for (const Edge& input : node.inputs) names.insert(body.nodes[input.node].name);
    for (const size_t control : node.controls) names.insert(body.nodes[control].name);
  }
  return names;
}

}  // namespace

InnerCuts::InnerCuts(const Source& source, const Endpoints& endpoints) : endpoints_(endpoints) {
  for (size_t i = 0; i < endpoints.feeds.size(); ++i) {
    const Feed& feed = endpoints.feeds[i];
    if (feed.site != 0) ports_[{feed.site, feed.node->attrs.get()}].fed.push_back({feed.tensor.port, i});
  }

  // For each site on the way to a result: the nodes that are wanted in it, and the calls that lead further in.
  struct Wanted {
    Names nodes;
    Names calls;
  };
  std::map<size_t, Wanted> wanted{{0, {}}};
  const auto want = [&](const Endpoint& endpoint) {
    wanted[endpoint.site].nodes.push_back(endpoint.tensor.node);
    for (size_t site = endpoint.site; site != 0; site = calls().site(site).parent)
      wanted[calls().site(site).parent].calls.push_back(calls().site(site).caller->name);
  };
  for (const Endpoint& target : endpoints.targets) want(target);
  for (size_t i = 0; i < endpoints.fetches.size(); ++i) {
    const Endpoint& fetch = endpoints.fetches[i];
    if (fetch.site == 0) continue;
    want(fetch);
    ports_[{fetch.site, fetch.node->attrs.get()}].fetched.push_back({fetch.tensor.port, i});
  }

  std::map<size_t, std::set<std::string>> whole;
  for (const auto& [index, parts] : wanted) {
    const CallTree::CallSite& site = calls().site(index);
    Names required = parts.nodes;
    Body body;
    if (index == 0) {
      body = cut_graph(source, outer_tensors(endpoints.feeds), outer_tensors(endpoints.fetches),
                       ops::joined(required, parts.calls));
    } else {
      const SourceFunction& function = source.library.at(site.function);
      const bool is_whole = whole[site.parent].contains(site.caller->name);
      if (is_whole) required = ops::joined(required, required_nodes(function));
      body = cut_function(source, function, is_whole ? function.results : Names{}, ops::joined(required, parts.calls));
    }
    if (!parts.calls.empty()) whole[index] = whole_nodes(body, required);
    bodies_[index] = recover_control_flow(std::move(body));
  }
}

const Body* InnerCuts::body_at(size_t site) const {
  const auto found = bodies_.find(site);
  return found != bodies_.end() ? &found->second : nullptr;
}

const InnerCuts::Ports* InnerCuts::ports_of(size_t site, const BodyNode& node) const {
  const auto found = ports_.find({site, node.attrs.get()});
  return found != ports_.end() ? &found->second : nullptr;
}

}  // namespace thaw::tf
