#include "tensorflow/variables.h"

#include <sstream>
#include <utility>

#include "ops/slice.h"
#include "tensorflow/cut.h"

namespace thaw::tf {
namespace {

using Entries = std::map<std::string, SavedVariables::Entry>;

/// Reads which variable each Restore op's results are assigned to. `arguments` names the variables given to a function.
class RestoreReader {
 public:
  RestoreReader(const Source& source, Body body, std::vector<std::string> arguments)
      : source_(source), body_(std::move(body)), arguments_(std::move(arguments)) {}

  void read_into(Entries& entries, bool follows_calls) const {
    for (const BodyNode& node : body_.nodes) {
      if ((node.op == "Assign" || node.op == "AssignVariableOp") && node.inputs.size() == 2) {
        if (auto entry = entry_of(node.inputs[1])) entries[variable_at(node.inputs[0])] = std::move(*entry);
      } else if (follows_calls && node.op.ends_with("PartitionedCall")) {
        const auto function = source_.library.find(node.attrs->function("f").name);
        if (function == source_.library.end()) continue;
        std::vector<std::string> variables;
        variables.reserve(node.inputs.size());
        for (const Edge& input : node.inputs) variables.push_back(variable_at(input));
        RestoreReader(source_, cut_function(source_, function->second), std::move(variables)).read_into(entries, false);
      }
    }
  }

 private:
  const BodyNode& producer(Edge edge) const { return body_.nodes[skip_identities(body_, edge).node]; }

  std::string variable_at(Edge edge) const {
    const BodyNode& node = producer(edge);
    if (node.op != BodyNode::kArgument) return variable_name(node.name, *node.attrs);
    const size_t index = node.attrs->integer("index");
    return index < arguments_.size() ? arguments_[index] : "";
  }

  std::optional<SavedVariables::Entry> entry_of(Edge value) const {
    value = skip_identities(body_, value);
    const BodyNode& restore = body_.nodes[value.node];
    if (!restore.op.starts_with("Restore") || restore.inputs.size() < 2) return std::nullopt;
    const auto string_at = [&](size_t input) {
      if (input >= restore.inputs.size()) return std::string();
      const Tensor strings = producer(restore.inputs[input]).attrs->tensor("value");
      require(std::cmp_less(value.port, strings.size()), "node '{}' names too few tensors", restore.name);
      return strings.data<std::string>()[value.port];
    };
    return SavedVariables::Entry{string_at(1), string_at(2)};
  }

  const Source& source_;
  Body body_;
  std::vector<std::string> arguments_;
};

Tensor slice_of(const Tensor& whole, const std::string& spelled) {
  Ints starts;
  Ints sizes;
  std::istringstream extents(spelled.substr(spelled.rfind(' ') + 1));
  for (std::string extent; std::getline(extents, extent, ':');) {
    char comma = 0;
    std::istringstream numbers(extent == "-" ? "0,-1" : extent);
    numbers >> starts.emplace_back() >> comma >> sizes.emplace_back();
    require(!numbers.fail(), "'{}' is no slice of a tensor", spelled);
  }
  return Op(ops::Slice{})({whole, vector_tensor(starts), vector_tensor(sizes)})[0];
}

}  // namespace

std::string variable_name(const std::string& node_name, const Attrs& attrs) {
  const std::string shared = attrs.string("shared_name", "");
  // TensorFlow 2 gives all variables that are not shared this one name.
  return shared.empty() || shared == "cd2c89b7-88b7-44c8-ad83-06c2a9158347" ? node_name : shared;
}

Tensor SavedVariables::read(const std::string& name) {
  if (!checkpoint_) {
    require(!source_.checkpoint.empty(), "the graph is not frozen: the variable '{}' needs a checkpoint", name);
    Checkpoint checkpoint(source_.checkpoint);
    const TensorName restore = TensorName::parse(source_.restore_node);
    if (NodeIndex(source_.nodes).find(restore.node)) {
      RestoreReader(source_, cut_graph(source_, {}, {restore}), {}).read_into(entries_, true);
    }
    checkpoint_ = std::move(checkpoint);  // Last, since after a failure no variable may be looked up by its name alone.
  }
  const auto found = entries_.find(name);
  const Entry entry = found != entries_.end() ? found->second : Entry{name};
  require(checkpoint_->contains(entry.key), "the variable '{}' is not in the checkpoint {}", entry.key,
          checkpoint_->prefix().string());
  const Tensor whole = checkpoint_->read(entry.key);
  return entry.slice.empty() ? whole : slice_of(whole, entry.slice);
}

}  // namespace thaw::tf
