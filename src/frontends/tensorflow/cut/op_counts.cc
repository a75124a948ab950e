#include "frontends/tensorflow/cut/op_counts.h"

#include <algorithm>
#include <set>

#include "frontends/tensorflow/cut/links.h"
#include "frontends/tensorflow/opencv/dialect.h"

namespace thaw::tf {
namespace {

std::vector<std::string> functions_of(const SourceNode& node) {
  std::vector<std::string> names{node.op};
  for (const auto& [name, attr] : node.attrs->all()) {
    if (const auto* functions = std::get_if<std::vector<FunctionRef>>(&attr.values))
      std::ranges::transform(*functions, std::back_inserter(names), &FunctionRef::name);
  }
  return names;
}

bool uses_checkpoint(const SourceNode& node) {
  static const std::set<std::string_view> kOps{"MergeV2Checkpoints", "Restore", "RestoreSlice",   "RestoreV2", "Save",
                                               "SaveSlices",         "SaveV2",  "ShardedFilename"};
  return kOps.contains(node.op);
}

/// The nodes that use a checkpoint, what follows from them, and what only they read.
Links::Marks saver_nodes(const Source& source) {
  const Links links(source.nodes);
  const auto is_start = [&](size_t i) {
    return uses_checkpoint(source.nodes[i]) ||
           std::ranges::any_of(functions_of(source.nodes[i]), [&](const auto& name) {
             return name.starts_with("__inference__traced_save") || name.starts_with("__inference__traced_restore");
           });
  };
  const Links::Marks after = links.downstream(is_start);
  const Links::Marks before = links.upstream([&](size_t i) { return after[i]; });
  const auto is_restore_all = [&](size_t i) {
    const std::string& name = source.nodes[i].name;
    return source.nodes[i].op == "NoOp" &&
           (name.ends_with("/restore_all") || name.find("/restore_shard") != std::string::npos);
  };
  Links::Marks marks = links.upstream([&](size_t i) { return !before[i] && !is_restore_all(i); });
  marks.flip();
  return marks;
}

}  // namespace

std::map<std::string, int64_t> count_ops(const Source& source) {
  const Links::Marks is_of_saver = saver_nodes(source);
  std::vector<const SourceNode*> pending;
  for (size_t i = 0; i < source.nodes.size(); ++i) {
    if (!is_of_saver[i]) pending.push_back(&source.nodes[i]);
  }
  std::map<std::string, int64_t> counts;
  std::set<std::string> called;
  while (!pending.empty()) {
    const SourceNode& node = *pending.back();
    pending.pop_back();
    ++counts[std::string(opencv::without_prefix(node.op))];
    for (const std::string& name : functions_of(node)) {
      const auto function = source.library.find(name);
      if (function == source.library.end() || !called.insert(name).second) continue;
      for (const SourceNode& inner : function->second.nodes) pending.push_back(&inner);
    }
  }
  return counts;
}

}  // namespace thaw::tf
