#include "backends/opencl/plan/unroll.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "backends/opencl/plan/roles.h"
#include "core/spending.h"
#include "graph/rewriter.h"
#include "ops/control.h"
#include "ops/expr.h"
#include "ops/gather.h"
#include "ops/list.h"

namespace thaw::opencl {
namespace {

using ops::While;

// A longer loop stays one, since planning takes time for each node.
constexpr size_t kMostUnrolledNodes = 50'000;

/// Unlike Builder::emit_copy it folds each node, so that a counter stays a constant.
Values emit_folded(Builder& builder, const Graph& region, const Values& arguments) {
  std::unordered_map<const Value*, Value*> copies;
  const auto copies_of = [&](Values values) {
    for (Value*& value : values) value = copies.at(value);
    return values;
  };
  for (size_t i = 0; i < arguments.size(); ++i) copies[region.inputs()[i]] = arguments[i];
  for (const Node& node : region.nodes()) {
    if (node.is_erased()) continue;
    builder.set_provenance(node.provenance());
    const auto* constant = node.as<Constant>();
    const Values results =
        constant ? Values{builder.constant(constant->value)} : builder.emit_all(node.op(), copies_of(node.inputs()));
    for (size_t i = 0; i < results.size(); ++i) copies[node.output(i)] = results[i];
  }
  return copies_of(region.outputs());
}

/// A draw of random numbers counts even where nothing reads it.
bool is_straight(const Graph& region) {
  return std::ranges::all_of(region.nodes(), [](const Node& node) {
    return node.regions().empty() && node.op().purity() != Purity::Volatile;
  });
}

/// A run must fail on it, even in a step whose result nothing reads.
bool is_outside_its_axis(const Node& node) {
  if (!node.as<ops::Gather>() || !node.input(1)->constant() || !node.input(2)->constant()) return false;
  const Dim size = node.input(0)->type.dim(to_int(*node.input(2)->constant()));
  return !size.is_number() || std::ranges::any_of(to_ints(*node.input(1)->constant()),
                                                  [&](int64_t index) { return index < 0 || index >= size.number(); });
}

/// Whether the host is left with lists, and with indices and masks that it can make beforehand. Any other work of its
/// own would make it wait in each step after all, and hold the memory of all steps at once.
bool suits_the_device(const Graph& steps) {
  std::unordered_set<const Node*> waiting;
  for (const Node& node : steps.nodes()) {
    if (is_outside_its_axis(node)) return false;
    const Role role = role_of(node);
    const bool waits = role == Role::Work || std::ranges::any_of(node.inputs(), [&](const Value* input) {
                         return waiting.contains(&input->producer());
                       });
    if (waits) waiting.insert(&node);
    if (role != Role::None || node.is<Constant, ops::ListSet, ops::ListGet>()) continue;
    const auto is_index_or_mask = [](const Value* value) {
      return is_index(value->dtype()) || value->dtype() == DType::Bool;
    };
    if (waits || !std::ranges::all_of(node.outputs(), is_index_or_mask)) return false;
  }
  return true;
}

/// The loop as a graph of its arguments. Null where the data decides when it ends, or it is too long or unsuited.
std::unique_ptr<Graph> unrolled(const Node& loop) {
  auto graph = std::make_unique<Graph>();
  Builder builder(*graph);
  Values values;
  for (const Value* argument : loop.inputs()) {
    Value* input = graph->add_input("", argument->type);
    values.push_back(argument->constant() ? builder.constant(*argument->constant()) : input);
  }
  for (int64_t steps = 0; graph->nodes().size() < kMostUnrolledNodes; ++steps) {
    const Tensor* goes_on = emit_folded(builder, loop.region(While::kCondition), values)[0]->constant();
    if (goes_on == nullptr || std::cmp_greater(steps, kMostUnrolledNodes)) break;
    if (!ops::is_true(*goes_on)) {
      if (!suits_the_device(*graph)) break;
      for (int64_t step = 0; step < steps; ++step) count_loop_step();
      graph->set_outputs(values);
      graph->collect_garbage();
      return graph;
    }
    values = emit_folded(builder, loop.region(While::kBody), values);
  }
  return nullptr;
}

// ListGet(ListSet(... ListSet(list, i, a) ..., j, b), [i, ..., j])  ->  Stack(a, ..., b), for constant indices.
bool read_written_elements(Node& node, Rewriter& rewriter) {
  const Tensor* indices = node.as<ops::ListGet>() ? node.input(1)->constant() : nullptr;
  if (indices == nullptr || indices->rank() > 1 || indices->size() == 0) return false;
  std::map<int64_t, Value*> written;
  const Value* list = node.input(0);
  for (; list->made_by<ops::ListSet>(); list = list->producer().input(0)) {
    const Node& write = list->producer();
    if (write.input(1)->constant() == nullptr) return false;
    written.emplace(to_int(*write.input(1)->constant()), write.input(2));
  }
  // A write outside the list must still fail.
  const Dim& length = list->type.list->length;
  if (written.empty() || !length.is_number() || written.begin()->first < 0 ||
      written.rbegin()->first >= length.number())
    return false;
  ops::Exprs elements;
  for (const int64_t index : to_ints(*indices)) {
    const auto found = written.find(index);
    if (found == written.end() || !same_shape(found->second->type, written.begin()->second->type)) return false;
    elements.emplace_back(rewriter, found->second);
  }
  return Rewriter::replace(node, (indices->rank() == 0 ? elements[0] : stack(elements)).value());
}

}  // namespace

void unroll_loops(Graph& graph, const std::function<bool(const Graph&)>& pays) {
  // While(values) {body}  ->  body(... body(values))
  const auto unroll = [&](Node& node, Rewriter& rewriter) {
    if (!node.as<While>() || !is_straight(node.region(While::kCondition)) || !is_straight(node.region(While::kBody)) ||
        !pays(node.region(While::kBody))) {
      return false;
    }
    std::unique_ptr<Graph> steps;
    try {
      steps = unrolled(node);
    } catch (const Error&) {
      return false;  // The run reports it, if it gets there.
    }
    return steps && Rewriter::replace(node, rewriter.emit_copy(*steps, node.inputs()));
  };
  const std::vector<Pattern> patterns = {{"unroll", unroll}, {"read_written_elements", read_written_elements}};
  rewrite(graph, patterns);
}

}  // namespace thaw::opencl
