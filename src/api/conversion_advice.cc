#include "api/conversion_advice.h"

#include <algorithm>

#include "api/load.h"
#include "core/error.h"

namespace thaw {
namespace {

using frontends::Trace;
using frontends::TracedNode;

/// A node of a trace, and one of its outputs.
using Port = std::pair<size_t, size_t>;
using Ports = std::set<Port>;

std::shared_ptr<Model::Impl> load_again(const Model::Impl& model, const LoadOptions& options, Trace* trace) {
  const auto again = build_model(open_within_limits({model.path}, options), {.options = options, .trace = trace},
                                 trace ? Simplify::No : Simplify::Yes);
  again->ranges = model.ranges;
  return again;
}

/// The nodes of a trace, by the names that a graph gives them. Those may lack the scopes of calls.
class NodeFinder {
 public:
  explicit NodeFinder(const Trace& trace) {
    for (size_t node = 0; node < trace.size(); ++node) places_.emplace(trace[node].name, node);
    for (size_t node = 0; node < trace.size(); ++node) {
      const std::string& name = trace[node].name;
      for (size_t slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1))
        places_.emplace(name.substr(slash + 1), node);
    }
  }

  std::optional<size_t> find(const std::string& name) const {
    const auto found = places_.find(name);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::map<std::string, size_t> places_;
};

bool gives(const TracedNode& node, bool (*is_wanted)(DType)) {
  return std::ranges::any_of(node.outputs, is_wanted, &Type::dtype);
}

bool is_text(DType dtype) { return dtype == DType::String; }

/// Where the front could be cut off, best first. A ragged tensor is several, so a later cut may need fewer.
std::vector<Ports> cuts_behind(const Trace& trace, const std::set<size_t>& front) {
  std::vector<bool> follows_front(trace.size());
  for (size_t node = 0; node < trace.size(); ++node) {
    follows_front[node] = front.contains(node) || std::ranges::any_of(trace[node].inputs, [&](const auto& input) {
                            return follows_front[input.node];
                          });
  }
  // The front ends where floats begin, unless some are part of it.
  std::vector<bool> is_behind(trace.size());
  std::vector<bool> is_needed_by_front(trace.size());
  for (size_t node = trace.size(); node-- > 0;) {
    if (!front.contains(node) && !is_needed_by_front[node]) continue;
    is_needed_by_front[node] = true;
    for (const auto& input : trace[node].inputs) is_needed_by_front[input.node] = true;
  }
  Ports early;
  Ports late;
  for (size_t node = 0; node < trace.size(); ++node) {
    if (!follows_front[node] || is_needed_by_front[node]) continue;
    const auto& inputs = trace[node].inputs;
    is_behind[node] = trace[node].is_fetched || gives(trace[node], is_float) ||
                      std::ranges::any_of(inputs, [&](const auto& input) { return is_behind[input.node]; });
    for (const auto& [source, port] : inputs) {
      if (follows_front[source] && is_needed_by_front[source]) early.emplace(source, port);
      if (follows_front[source] && is_behind[node] && !is_behind[source]) late.emplace(source, port);
    }
  }
  return late.size() < early.size() ? std::vector{late, early} : std::vector{early, late};
}

std::string shape_words(const std::string& name, const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return text(" --shape '{}={}'", name, join(sizes, ","));
}

/// The options that cut the model at these tensors, as words of a command line. Empty unless the rest converts.
std::string words_for(const Ports& cut, const Trace& trace, const Model::Impl& model, const TryToConvert& convert) {
  LoadOptions options = model.options;
  std::map<std::string, PartialShape> traced_shapes;
  for (const auto& [node, port] : cut) {
    options.inputs.push_back(port == 0 ? trace[node].name : text("{}:{}", trace[node].name, port));
    if (port < trace[node].outputs.size())
      traced_shapes[options.inputs.back()] = trace[node].outputs[port].partial_shape();
  }
  try {
    std::shared_ptr<Model::Impl> rest = load_again(model, options, nullptr);
    std::string words;
    for (const TensorInfo& input : rest->inputs) {
      words += text(" --input {}", input.name);
      const PartialShape& shape = traced_shapes[input.name];
      if (!input.shape && shape) words += shape_words(input.name, options.shapes[input.name] = *shape);
    }
    if (options.shapes != model.options.shapes) rest = load_again(model, options, nullptr);
    convert(*rest);
    return words;
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return {};
  }
}

}  // namespace

std::string with_advice(const exporting::Inexpressible& refusal, const Model::Impl& model,
                        const TryToConvert& convert) {
  if (model.path.empty() || std::ranges::none_of(model.inputs, is_text, &TensorInfo::dtype)) return refusal.what();
  Trace trace;
  try {
    load_again(model, model.options, &trace);
  } catch (const Error&) {  // It came through a pipe, or has changed.
    return refusal.what();
  }
  const NodeFinder nodes(trace);
  std::set<size_t> front;
  for (const exporting::Obstacle& obstacle : refusal.obstacles) {
    if (const std::optional<size_t> node = nodes.find(obstacle.node)) front.insert(*node);
  }
  for (size_t node = 0; node < trace.size(); ++node) {
    if (trace[node].is_fed && gives(trace[node], is_text)) front.insert(node);
  }
  for (const Ports& cut : cuts_behind(trace, front)) {
    if (const std::string words = words_for(cut, trace, model, convert); !words.empty())
      return exporting::Inexpressible(refusal.format, refusal.obstacles, text("The rest converts with{}", words))
          .what();
  }
  return refusal.what();
}

}  // namespace thaw
