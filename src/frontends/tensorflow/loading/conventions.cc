#include "frontends/tensorflow/loading/conventions.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/spending.h"
#include "frontends/tensorflow/loading/restore.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using Keys = std::map<std::string, std::string>;

constexpr std::string_view kRestoreAll = "/restore_all";

/// The key from which a Saver restores each variable, by node. Absent unless the checkpoint has them all.
std::optional<Keys> keys_of_saver(const Body& restore, SavedVariables& saved) {
  Keys keys;
  for (const BodyNode& node : restore.nodes) {
    if (!writes_variable(node.op) || node.inputs.size() < 2) continue;
    Edge value = skip_identities(restore, node.inputs[1]);
    if (const BodyNode& step = restore.nodes[value.node]; step.op == "Reshape" && !step.inputs.empty())
      value = skip_identities(restore, step.inputs[0]);
    const BodyNode& read = restore.nodes[value.node];
    if (!is_restore(read.op) || read.inputs.size() < 2) continue;
    const BodyNode& names = restore.nodes[read.inputs[1].node];
    const Tensor strings = names.op == "Const" ? names.attrs->tensor("value") : Tensor();
    if (std::cmp_greater_equal(value.port, strings.size()) || !saved.contains(strings.data<std::string>()[value.port]))
      return std::nullopt;
    keys[restore.nodes[node.inputs[0].node].name] = strings.data<std::string>()[value.port];
  }
  return keys;
}

/// Of the graph's Savers that fit the checkpoint, the restore op of the one that surely means it. Empty if none fits.
std::string choose_restore_op(const Source& source, SavedVariables& saved) {
  constexpr int64_t kIndexedAsCostlyAsNode = 64;
  std::map<std::string, Keys> fitting;
  for (const SourceNode& node : source.nodes) {
    if (!node.name.ends_with(kRestoreAll)) continue;
    count_nodes(std::ssize(source.nodes) / kIndexedAsCostlyAsNode);
    if (auto keys = keys_of_saver(cut_targets(source, {}, {node.name}), saved)) fitting[node.name] = std::move(*keys);
  }
  if (fitting.empty()) return {};
  const auto& [first, its_keys] = *fitting.begin();
  if (std::ranges::all_of(fitting | std::views::values, [&](const Keys& keys) { return keys == its_keys; }))
    return first;
  // The plain Saver is the usual one, beside another for moving averages or for a network that was trained before.
  const auto goes_by_name = [](const Keys& keys) {
    return std::ranges::all_of(keys, [](const auto& entry) {
      return entry.first == entry.second || entry.first.starts_with(entry.second + "/part_");
    });
  };
  const auto plain = std::ranges::find_if(fitting, goes_by_name, [](const auto& entry) { return entry.second; });
  require(plain != fitting.end(), "the graph's Savers read the checkpoint in different ways ({}). Give its .meta file.",
          join(fitting | std::views::keys, ", "));
  return plain->first;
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

  const std::string name = source.checkpoint.empty() ? "" : choose_restore_op(source, saved);
  if (name.empty()) return {};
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
