#include "graph/verifier.h"

#include <unordered_map>

namespace thaw {

void verify(const Graph& graph) {
  std::unordered_map<const Value*, size_t> reads;
  const auto read = [&](const Values& values, std::string_view reader) {
    for (const Value* value : values) {
      const auto found = reads.find(value);
      require(found != reads.end(), "invalid graph: '{}' reads a value that is not defined before it", reader);
      ++found->second;
    }
  };
  for (const Value* input : graph.inputs()) reads[input] = 0;
  for (const Node& node : graph.nodes()) {
    if (node.is_erased()) continue;
    read(node.inputs(), node.name());
    for (const Value* output : node.outputs()) reads[output] = 0;
    for (const auto& region : node.regions()) verify(*region);
  }
  read(graph.outputs(), "an output");
  for (const auto& [value, count] : reads) {
    require(value->uses().size() == count, "invalid graph: '{}' is read from outside", value->producer().name());
    require((value->dtype() == DType::List) == (value->type.list != nullptr), "invalid graph: '{}' has no list type",
            value->producer().name());
  }
}

}  // namespace thaw
