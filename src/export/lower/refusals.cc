// Why the nodes that are left after lowering cannot be written.

#include <set>

#include "export/lower/rules.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/shape.h"
#include "ops/special.h"

namespace thaw::exporting {
namespace {

constexpr int kDeepestCondition = 4;

/// Why no file can have a tensor of this type. Empty where one can. Formulas and runtimes count in 32 bits.
std::string excess_of(const Type& type) {
  if (!type.has_rank()) return {};
  if (type.rank() > kMostWrittenAxes) return text("a tensor has more than {} axes", kMostWrittenAxes);
  const auto is_huge = [](const Dim& size) { return size.is_number() && size.number() > INT32_MAX; };
  return std::ranges::any_of(*type.dims, is_huge) ? "a size does not fit in 32 bits" : "";
}

std::string lack_of(DType dtype) {
  if (dtype == DType::String) return "the runtime has no strings";
  if (is_complex(dtype)) return "complex numbers convert only where no input or output is complex";
  return text("the runtime does not compute in {}", dtype);
}

/// The most loops in whose conditions any part of this node lies.
int depth_in_conditions(const Node& node) {
  int deepest = 0;
  for (const auto& region : node.regions()) {
    const int own = node.as<ops::While>() && region.get() == &node.region(ops::While::kCondition) ? 1 : 0;
    for (const Node& inner : region->nodes()) deepest = std::max(deepest, own + depth_in_conditions(inner));
  }
  return deepest;
}

/// The input that names axes, which every format wants to know.
const Value* axes_of(const Node& node) {
  if (node.as<ops::Concat>()) return node.input(0);
  if (node.is<ops::Gather>()) return node.input(2);
  const bool has_axes = node.is<ops::Reduce, ops::Transpose, ops::Split, ops::ExpandDims, ops::Reverse, ops::ArgExtreme,
                                ops::Cumulative>();
  return has_axes ? node.input(1) : nullptr;
}

bool only_rearranges(const Node& node) { return node.op().is_view() || node.is<ops::Transpose, ops::ShapeOf>(); }

bool has_too_many_open_axes(const Node& node, const Target& target) {
  return std::ranges::any_of(ops::joined(node.inputs(), node.outputs()), [&](const Value* value) {
    const Type& type = value->type;
    return type.rank() > target.most_open_axes && !type.shape() &&
           !(only_rearranges(node) && only_rearranges(value->producer()));
  });
}

std::string fault_of(const Node& node, const Target& target, const Reasons& reasons) {
  if (const auto* refusal = node.as<ops::Refusal>()) return refusal->error.what();
  for (const Value* value : ops::joined(node.inputs(), node.outputs())) {
    if (value->type.list) return "the elements of its list may differ in rank";
    if (!target.holds(value->dtype())) return lack_of(value->dtype());
  }
  if (std::string excess = exporting::excess_of(node); !excess.empty()) return excess;
  // A condition is written twice, so each level doubles the file.
  if (depth_in_conditions(node) > kDeepestCondition) return "its condition holds loops within loops' conditions";
  if (node.as<Constant>() || !have_ranks(node.inputs())) return {};  // The node that lost the rank is listed.
  if (!have_ranks(node.outputs())) return "the rank of its result is not known";
  if (has_too_many_open_axes(node, target))
    return text("the runtime takes at most {} axes where sizes are open", target.most_open_axes);
  if (const Value* axes = axes_of(node); axes && !axes->constant()) return "its axes are computed during the run";
  if (node.as<ops::StridedSlice>() && !node.input(3)->type.shape()) return "the number of its indices is not known";
  if (node.is<ops::If, ops::While, ops::StridedSlice>() || target.takes(node)) return {};
  if (const int64_t rank = axes_in(node); rank > target.most_axes(node))
    return text("it has {} axes, and the runtime takes at most {}", rank, target.most_axes(node));
  const auto reason = reasons.find({node.name(), std::string(node.op().name())});
  if (reason != reasons.end() && reason->second != kNoSuchOp) return reason->second;
  const DType dtype = data_dtype(node);
  const bool is_usual = dtype == DType::Float32 || is_index(dtype) || dtype == DType::Bool;
  return is_usual ? kNoSuchOp : text("{} for {}", kNoSuchOp, dtype);
}

}  // namespace

std::string excess_of(const Node& node) {
  for (const Value* value : ops::joined(node.inputs(), node.outputs())) {
    if (std::string excess = excess_of(value->type); !excess.empty()) return excess;
  }
  return {};
}

void find_what_is_left(const Program& program, const Target& target, const Reasons& reasons, Obstacles& obstacles) {
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const Type& type = program.graph->inputs()[i]->type;
    const std::string fault = target.holds(type.dtype) ? excess_of(type) : lack_of(type.dtype);
    if (!fault.empty()) obstacles.add_input(program.inputs[i], fault);
  }
  for_each_graph(*program.graph, [&](const Graph& graph) {
    // thaw computes these in float64 whatever the model's dtype, so that is not the cause.
    std::set<std::string_view> special;
    for (const Node& node : graph.nodes()) {
      if (node.is<ops::Special, ops::CumulativeLogSumExp>()) special.insert(node.name());
    }
    for (const Node& node : graph.nodes()) {
      // The readers of a constant are listed in its place.
      if (node.is<Constant>() && std::ranges::count(graph.outputs(), node.output()) == 0) continue;
      const std::string fault = fault_of(node, target, reasons);
      if (!fault.empty()) obstacles.add(node, special.contains(node.name()) ? kNoSuchOp : fault);
    }
  });
}

}  // namespace thaw::exporting
