// An Overview, for a person.
#include "core/error.h"
#include "tools/inspect.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

std::string version_text(const Overview& overview) {
  if (!overview.tensorflow_version.empty()) return overview.tensorflow_version;
  if (overview.graph_version <= 0) return "not stated";
  constexpr int kVersionOf1dot14 = 38;
  return text("{} (graph version {})", overview.graph_version <= kVersionOf1dot14 ? "1.14 or earlier" : "1.15 or later",
              overview.graph_version);
}

std::string flops_text(const Flops& flops) {
  if (flops.is_complete) return rounded_count(flops.count) + " in convolutions and matrix products";
  const std::string known = flops.count > 0 ? "over " + rounded_count(flops.count) + "; the rest" : "";
  return known + (known.empty() ? "they depend" : " depends") + " on the data, or on sizes that --shape can fix";
}

std::string summary(const Overview& overview) {
  std::vector<Row> rows = {{"format", overview.format + (overview.is_text ? ", as text" : "")},
                           overview.keras_version.empty() ? Row{"TensorFlow", version_text(overview)}
                                                          : Row{"Keras", overview.keras_version}};
  if (overview.refusal.empty() || overview.parameters > 0)
    rows.push_back({"parameters", rounded_count(overview.parameters)});
  if (overview.refusal.empty()) rows.push_back({"FLOPs", flops_text(overview.flops)});
  return "Model\n" + table("<<", rows);
}

std::string signatures(const Overview& overview) {
  std::vector<Row> rows;
  for (const auto& [name, signature] : overview.signatures) {
    const size_t first = rows.size();
    for (const auto& [key, tensor] : signature.inputs) rows.push_back({"", "input", key, tensor});
    for (const auto& [key, tensor] : signature.outputs) rows.push_back({"", "output", key, tensor});
    if (rows.size() == first) rows.push_back({""});
    rows[first][0] = name;
  }
  return rows.empty() ? "" : "Signatures\n" + table("<<<<", rows);
}

std::string tensors(const std::vector<TensorInfo>& infos, bool with_types) {
  std::vector<Row> rows;
  rows.reserve(infos.size());
  for (const TensorInfo& info : infos) rows.push_back({info.name, with_types ? type_text(info) : ""});
  return rows.empty() ? "  none\n" : table("<<", rows);
}

/// As Keras's model.summary(). A layer that reads only the one above it does not say so.
std::string layers(const frontends::Trace& trace) {
  std::vector<Row> rows;
  for (const frontends::TracedNode& layer : trace) {
    std::vector<std::string> shapes;
    std::vector<std::string> sources;
    shapes.reserve(layer.outputs.size());
    sources.reserve(layer.inputs.size());
    for (const Type& type : layer.outputs) shapes.push_back(describe(type.partial_shape()));
    for (const frontends::TracedOutput& input : layer.inputs) sources.push_back(trace[input.node].name);
    const bool is_plain = sources.empty() || (sources.size() == 1 && layer.inputs[0].node + 1 == rows.size());
    rows.push_back({layer.name, layer.op, join(shapes, " "),
                    layer.parameters > 0 ? std::to_string(layer.parameters) : "",
                    is_plain ? "" : "from " + join(sources, ", ")});
  }
  return rows.empty() ? "" : "Layers\n" + table("<<<><", rows);
}

std::string ops(const Overview& overview) {
  std::multimap<int64_t, std::string, std::greater<>> commonest_first;
  int64_t total = 0;
  for (const auto& [op, count] : overview.op_counts) {
    commonest_first.emplace(count, op);
    total += count;
  }
  std::vector<Row> rows;
  for (const auto& [count, op] : commonest_first) {
    rows.push_back({std::to_string(count), op, overview.unsupported.contains(op) ? "unsupported" : ""});
  }
  return text("Ops ({})\n{}", total, table("><<", rows));
}

std::string indented(std::string_view lines) { return "  " + harmless_message(lines, "  ") + '\n'; }

}  // namespace

std::string to_text(const Overview& overview) {
  const bool runs = overview.refusal.empty();
  std::string lines = summary(overview) + signatures(overview);
  if (!overview.outputs.empty())
    lines += "Inputs\n" + tensors(overview.inputs, true) + "Outputs\n" + tensors(overview.outputs, runs);
  lines += layers(overview.layers) + ops(overview);
  if (overview.is_faulty) return lines;
  if (!overview.branch_refusal.empty()) {
    return lines + "One of its branches cannot run\n" + indented(overview.branch_refusal) +
           "To run it on inputs that do not take that branch\n" + indented(overview.run_line);
  }
  return lines + (runs ? "To run it\n" + indented(overview.run_line)
                       : "It cannot run like this\n" + indented(overview.refusal));
}

}  // namespace thaw::tools
