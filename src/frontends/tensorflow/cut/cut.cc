#include "frontends/tensorflow/cut/cut.h"

#include <charconv>
#include <map>
#include <set>

#include "frontends/tensorflow/cut/unknown_port.h"
#include "frontends/tensorflow/formats/op_registry.h"

namespace thaw::tf {
namespace {

class Cutter {
 public:
  Cutter(const Source& source, const std::vector<SourceNode>& nodes, const std::vector<TensorName>& feeds,
         bool is_function)
      : source_(source), nodes_(nodes), index_(nodes), is_function_(is_function) {
    for (const TensorName& feed : feeds) {
      fed_.emplace(feed, body_.nodes.size());
      body_.nodes.push_back(BodyNode::argument(feed.node, body_.nodes.size()));
    }
  }

  bool has(std::string_view name) const { return index_.find(name) != nullptr; }

  Body cut(const std::vector<std::string>& results, const std::vector<std::string>& required) && {
    results_ = results;
    for (const std::string& result : results) body_.results.push_back(edge(result, "an output"));
    for (const std::string& name : required) body_.required.push_back(node(name, "an output"));
    while (!pending_.empty()) {
      const auto [position, original] = pending_.back();
      pending_.pop_back();
      connect(position, *original);
    }
    return sorted(std::move(body_));
  }

 private:
  void connect(size_t position, const SourceNode& original) {
    std::vector<Edge> inputs;
    std::vector<size_t> controls;
    for (const std::string& input : original.inputs) {
      if (!input.starts_with('^')) {
        inputs.push_back(edge(input, original.name));
      } else if (const std::string name = input.substr(1); !fed_.contains({name, 0}) && index_.find(name)) {
        // A control input that is fed has nothing left to do, and tools that prune graphs leave others dangling.
        controls.push_back(node(name, original.name));
      }
    }
    body_.nodes[position].inputs = std::move(inputs);
    body_.nodes[position].controls = std::move(controls);
  }

  const SourceNode& find(std::string_view name, std::string_view reader) const {
    const SourceNode* found = index_.find(name);
    require(found != nullptr, "'{}' reads the node '{}', which is not in the file", reader, name);
    return *found;
  }

  size_t node(std::string_view name, std::string_view reader) {
    const SourceNode& original = find(name, reader);
    const auto [entry, is_new] = positions_.try_emplace(&original, body_.nodes.size());
    if (is_new) {
      pending_.emplace_back(entry->second, &original);
      body_.nodes.push_back({original.name, original.op, original.attrs});
    }
    return entry->second;
  }

  Edge edge(std::string_view spelled, std::string_view reader) {
    TensorName name = TensorName::parse(spelled);
    if (const size_t colon = name.node.find(':'); is_function_ && colon != std::string::npos) {
      const std::string output = name.node.substr(colon + 1);
      name.node.resize(colon);
      name.port += first_port(find(name.node, reader), output);
    }
    const auto fed = fed_.find(name);
    return fed != fed_.end() ? Edge{fed->second, 0} : Edge{node(name.node, reader), name.port};
  }

  /// A function's nodes name an output argument, and count within it.
  size_t first_port(const SourceNode& producer, const std::string& output) {
    const std::vector<OpOutput> outputs = declared_outputs(producer, source_);
    for (size_t port = 0; port < outputs.size(); ++port) {
      if (outputs[port].name == output) return port;
    }
    // Where nothing names the outputs, a node can be taken to have one only if it is read under one name.
    const bool is_only = outputs.empty() || (outputs[0].name.empty() && names_read_from(producer).size() <= 1);
    return is_only ? 0 : kUnknownPort;
  }

  const std::set<std::string>& names_read_from(const SourceNode& producer) {
    if (names_read_.empty()) {
      for (const std::string& result : results_) note_read(result);
      for (const SourceNode& reader : nodes_) {
        for (const std::string& input : reader.inputs) note_read(input);
      }
    }
    return names_read_[producer.name];
  }

  void note_read(std::string_view tensor) {
    const std::string name = TensorName::parse(tensor).node;
    if (const size_t colon = name.find(':'); colon != std::string::npos)
      names_read_[name.substr(0, colon)].insert(name.substr(colon + 1));
  }

  const Source& source_;
  const std::vector<SourceNode>& nodes_;
  std::vector<std::string> results_;
  std::map<std::string, std::set<std::string>> names_read_;
  NodeIndex index_;
  bool is_function_;
  Body body_;
  std::map<TensorName, size_t> fed_;
  std::unordered_map<const SourceNode*, size_t> positions_;
  std::vector<std::pair<size_t, const SourceNode*>> pending_;
};

}  // namespace

TensorName TensorName::parse(std::string_view spelled) {
  const size_t colon = spelled.rfind(':');
  size_t port = 0;
  if (colon != std::string_view::npos) {
    const char* const end = spelled.data() + spelled.size();
    const auto [stop, error] = std::from_chars(spelled.data() + colon + 1, end, port);
    if (error == std::errc() && stop == end) return {std::string(spelled.substr(0, colon)), port};
  }
  return {std::string(spelled), 0};
}

std::string to_string(const TensorName& name) { return text("{}:{}", name.node, name.port); }

NodeIndex::NodeIndex(const std::vector<SourceNode>& nodes) : nodes_(nodes.size()) {
  for (const SourceNode& node : nodes) {
    const auto [entry, is_new] = nodes_.try_emplace(node.name, &node);
    if (!is_new) entry->second = nullptr;
  }
}

const SourceNode* NodeIndex::find(std::string_view name) const {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) return nullptr;
  require(found->second != nullptr, "several nodes are named '{}'", name);
  return found->second;
}

Body cut_graph(const Source& source, const std::vector<TensorName>& feeds, const std::vector<TensorName>& fetches,
               const std::vector<std::string>& targets) {
  std::vector<std::string> results;
  results.reserve(fetches.size());
  for (const TensorName& fetch : fetches) results.push_back(to_string(fetch));
  return Cutter(source, source.nodes, feeds, false).cut(results, targets);
}

Body cut_targets(const Source& source, const std::vector<TensorName>& feeds, const std::vector<std::string>& targets) {
  Cutter cutter(source, source.nodes, feeds, false);
  std::vector<std::string> nodes;
  for (const std::string& target : targets) {
    if (std::string node = TensorName::parse(target).node; cutter.has(node)) nodes.push_back(std::move(node));
  }
  return std::move(cutter).cut({}, nodes);
}

std::vector<std::string> required_nodes(const SourceFunction& function) {
  // Older functions list none, and run all that have an effect.
  std::vector<std::string> required = function.required;
  for (const SourceNode& node : function.nodes) {
    if (writes_variable(node.op)) required.push_back(node.name);
  }
  return required;
}

Body cut_function(const Source& source, const SourceFunction& function, const std::vector<std::string>& results,
                  const std::vector<std::string>& required) {
  std::vector<TensorName> arguments;
  arguments.reserve(function.arguments.size());
  for (const std::string& name : function.arguments) arguments.push_back({name, 0});
  return Cutter(source, function.nodes, arguments, true).cut(results, required);
}

}  // namespace thaw::tf
