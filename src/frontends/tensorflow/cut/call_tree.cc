#include "frontends/tensorflow/cut/call_tree.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/spending.h"
#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/cut/links.h"

namespace thaw::tf {
namespace {

constexpr int kSpellings = 4;

std::vector<std::string> functions_called_by(const SourceNode& node, const Source& source) {
  if (source.library.contains(node.op)) return {node.op};
  std::set<std::string> names;
  for (const auto& entry : node.attrs->all()) {
    if (const auto* functions = std::get_if<std::vector<FunctionRef>>(&entry.second.values)) {
      for (const FunctionRef& function : *functions) names.insert(function.name);
    }
  }
  return {names.begin(), names.end()};
}

bool is_plain_call(const SourceNode& caller, const std::string& function) {
  return caller.op == function || caller.op.ends_with("PartitionedCall") || caller.op == "BatchFunction";
}

}  // namespace

CallTree::CallTree(const Source& source, const std::vector<std::string>& outputs, const Limits& limits)
    : sites_{{.nodes = &source.nodes}} {
  if (source.library.empty()) return;
  std::set<std::string> last;
  for (const std::string& output : outputs) last.insert(TensorName::parse(output).node);
  const Links::Marks is_needed =
      Links(source.nodes).upstream([&](size_t node) { return last.empty() || last.contains(source.nodes[node].name); });
  for (size_t i = 0; i < source.nodes.size(); ++i) {
    if (is_needed[i]) add_calls(0, source.nodes[i], source, limits);
  }
  // The list grows as it is walked.
  for (size_t walked = 0; walked != places_.size() && !is_full(limits);) {
    const Place place = places_[walked++];
    add_calls(place.site, *place.node, source, limits);
  }
  if (is_full(limits) || !name_nodes()) {
    sites_.resize(1);
    places_.clear();
  }
  for (size_t i = 1; i < sites_.size(); ++i)
    by_caller_[{printed_name(sites_[i].parent, sites_[i].caller->name), sites_[i].function}] = i;
}

bool CallTree::is_full(const Limits& limits) const { return std::ssize(places_) + std::ssize(sites_) > limits.nodes; }

void CallTree::add_calls(size_t parent, const SourceNode& caller, const Source& source, const Limits& limits) {
  for (const std::string& name : functions_called_by(caller, source)) {
    const auto function = source.library.find(name);
    if (function == source.library.end() || sites_[parent].depth >= limits.nesting || is_full(limits)) continue;
    size_t above = parent;
    while (above != 0 && sites_[above].function != name) above = sites_[above].parent;
    if (above != 0) continue;  // It is recursive, which its translation refuses.

    CallSite site{
        parent, &caller, name, &function->second.nodes, sites_[parent].outermost_region, sites_[parent].depth + 1};
    if (!site.outermost_region && !is_plain_call(caller, name)) site.outermost_region = sites_.size();
    for (const SourceNode& node : *site.nodes) places_.push_back({sites_.size(), &node});
    sites_.push_back(std::move(site));
  }
}

std::string CallTree::spelling(const Place& place, int kind) const {
  std::string name = place.node->name;
  for (size_t index = place.site; index != 0 && kind > 0; index = sites_[index].parent) {
    const std::string& caller = sites_[index].caller->name;
    if (kind == 3) name.insert(0, sites_[index].function + "/");
    name.insert(0, kind == 1 ? caller.substr(0, caller.rfind('/') + 1) : caller + "/");
  }
  return name;
}

bool CallTree::name_nodes() {
  // Deep calls with long names could ask for any amount.
  constexpr size_t kMostBytes = size_t{64} << 20U;
  size_t bytes = 0;
  std::unordered_set<std::string> taken;
  for (const SourceNode& node : *sites_[0].nodes) taken.insert(node.name);
  std::vector<Place> unnamed = places_;
  for (int kind = 0; kind < kSpellings; ++kind) {
    std::unordered_map<std::string, int> counts;
    std::vector<std::string> names;
    for (const Place& place : unnamed) {
      throw_if_stopped();
      ++counts[names.emplace_back(spelling(place, kind))];
      bytes += names.back().size();
      if (bytes > kMostBytes) return false;
    }
    std::vector<Place> rest;
    for (size_t i = 0; i < unnamed.size(); ++i) {
      if (counts[names[i]] > 1 || !taken.insert(names[i]).second) {
        rest.push_back(unnamed[i]);
      } else if (kind > 0) {
        sites_[unnamed[i].site].renamed[unnamed[i].node->name] = std::move(names[i]);
      }
    }
    unnamed = std::move(rest);
  }
  return true;
}

std::optional<size_t> CallTree::site_of(const std::string& caller, const std::string& function) const {
  const auto found = by_caller_.find({caller, function});
  return found != by_caller_.end() ? std::optional(found->second) : std::nullopt;
}

const std::string& CallTree::printed_name(size_t site, const std::string& node) const {
  const auto found = sites_[site].renamed.find(node);
  return found != sites_[site].renamed.end() ? found->second : node;
}

std::vector<std::string_view> CallTree::printed_names() const {
  std::vector<std::string_view> names;
  names.reserve(places_.size());
  for (const Place& place : places_) names.emplace_back(printed_name(place.site, place.node->name));
  return names;
}

std::vector<CallTree::Place> CallTree::find(std::string_view name) const {
  std::vector<Place> printed;
  std::vector<Place> spelled;
  for (const Place& place : places_) {
    if (!name.ends_with(place.node->name)) continue;
    if (printed_name(place.site, place.node->name) == name) printed.push_back(place);
    for (int kind = 0; kind < kSpellings; ++kind) {
      if (spelling(place, kind) != name) continue;
      spelled.push_back(place);
      break;
    }
  }
  return printed.empty() ? spelled : printed;
}

}  // namespace thaw::tf
