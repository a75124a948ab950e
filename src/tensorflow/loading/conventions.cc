#include "tensorflow/loading/conventions.h"

#include <algorithm>
#include <set>

#include "ops/rules.h"
#include "tensorflow/loading/restore.h"

namespace thaw::tf {
namespace {

constexpr std::string_view kRestoreAll = "/restore_all";

bool has_all_keys(const Body& restore, SavedVariables& saved) {
  return std::ranges::all_of(restore.nodes, [&](const BodyNode& node) {
    if (!is_restore(node.op) || node.inputs.size() < 2) return true;
    const BodyNode& keys = restore.nodes[node.inputs[1].node];
    if (keys.op != "Const") return false;
    const Tensor strings = keys.attrs->tensor("value");
    return std::ranges::all_of(strings.values<std::string>(), [&](const auto& key) { return saved.contains(key); });
  });
}

bool fills_table(const SourceNode& node) {
  return node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport");
}

std::string callee_of(const SourceNode& node) {
  return node.op.ends_with("PartitionedCall") ? node.attrs->function("f").name : node.op;
}

std::set<std::string> functions_that_fill_tables(const Source& source) {
  std::multimap<std::string, std::string> callers;
  std::vector<std::string> pending;
  for (const auto& [name, function] : source.library) {
    if (std::ranges::any_of(function.nodes, fills_table)) pending.push_back(name);
    for (const SourceNode& node : function.nodes) {
      if (std::string callee = callee_of(node); source.library.contains(callee))
        callers.emplace(std::move(callee), name);
    }
  }
  std::set<std::string> found;
  while (!pending.empty()) {
    const auto [function, is_new] = found.insert(std::move(pending.back()));
    pending.pop_back();
    if (!is_new) continue;
    for (auto [caller, end] = callers.equal_range(*function); caller != end; ++caller)
      pending.push_back(caller->second);
  }
  return found;
}

}  // namespace

Saver find_saver(const Source& source, SavedVariables& saved) {
  const LoadInfo& info = source.load_info;
  const auto saver = [&](const std::string& restore_op, const std::string& prefix) {
    const TensorName tensor = TensorName::parse(prefix);
    const bool exists = std::ranges::count(source.nodes, tensor.node, &SourceNode::name) > 0;
    return Saver{restore_op, exists ? std::optional(tensor) : std::nullopt};
  };
  if (!info.restore_op.empty()) return saver(info.restore_op, info.prefix_tensor);

  const auto is_restore_op = [](const SourceNode& node) { return node.name.ends_with(kRestoreAll); };
  if (source.checkpoint.empty() || std::ranges::count_if(source.nodes, is_restore_op) != 1) return {};
  const std::string& name = std::ranges::find_if(source.nodes, is_restore_op)->name;
  if (!has_all_keys(cut_targets(source, {}, {name}), saved)) return {};
  return saver(name, name.substr(0, name.size() - kRestoreAll.size()) + "/Const");
}

std::vector<std::string> init_ops(const Source& source) {
  const LoadInfo& info = source.load_info;
  return info.init_op.empty() ? ops::joined({"init_all_tables"}, info.initializers) : std::vector{info.init_op};
}

std::vector<std::string> stray_table_initializers(const Source& source) {
  if (!source.load_info.init_op.empty()) return {};
  const std::set<std::string> functions = functions_that_fill_tables(source);
  std::vector<std::string> names;
  for (const SourceNode& node : source.nodes) {
    if (fills_table(node) || functions.contains(callee_of(node))) names.push_back(node.name);
  }
  return names;
}

}  // namespace thaw::tf
