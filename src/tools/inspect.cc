#include "tools/inspect.h"

#include <algorithm>

#include "api/model_impl.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

void count_ops(const Graph& graph, std::map<std::string, std::int64_t>& counts) {
  for (const Node& node : graph.nodes()) {
    if (node.as<Constant>() == nullptr) ++counts[std::string(node.op().name())];
    for (const auto& region : node.regions()) count_ops(*region, counts);
  }
}

std::string tensor_table(const std::vector<TensorInfo>& tensors) {
  std::vector<Row> rows;
  rows.reserve(tensors.size());
  for (const TensorInfo& info : tensors) rows.push_back({info.name, type_text(info)});
  return rows.empty() ? "  none\n" : table("<<", rows);
}

}  // namespace

Overview inspect(const Model& model, bool simplified) {
  Overview overview{model.inputs(), model.outputs()};
  if (simplified) {
    count_ops(*model.impl().graph, overview.ops);
  } else {
    overview.ops = model.impl().file_ops;
  }
  return overview;
}

std::string to_text(const Overview& overview) {
  std::multimap<std::int64_t, std::string, std::greater<>> commonest_first;
  std::int64_t total = 0;
  for (const auto& [op, count] : overview.ops) {
    commonest_first.emplace(count, op);
    total += count;
  }
  std::vector<Row> rows;
  for (const auto& [count, op] : commonest_first) rows.push_back({std::to_string(count), op});
  return text("Inputs\n{}Outputs\n{}Ops ({})\n{}", tensor_table(overview.inputs), tensor_table(overview.outputs), total,
              table("><", rows));
}

}  // namespace thaw::tools
