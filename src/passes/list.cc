// A list that is only read for the rows of a tensor is replaced by the tensor.
#include "ops/list.h"

#include "ops/control.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

/// Whether the indices are 0, 1, ..., up to the length of the list.
bool are_all_indices(const Value* indices, const ListType& list) {
  if (!indices->type.has_rank(1) || indices->type.dim(0) != list.length) return false;
  if (indices->made_by<ops::Range>())
    return is_all(indices->producer().input(0), 0) && is_all(indices->producer().input(2), 1);
  return indices->constant() && constant_ints(indices) == iota(list.length.number());
}

// ListScatter(ListReserve(n), Range(n), x)  ->  ListFromTensor(x)
bool find_list_of_rows(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::ListScatter>() || !node.input(0)->made_by<ops::ListReserve>()) return false;
  const ListType& list = *node.input(0)->type.list;
  return are_all_indices(node.input(1), list) &&
         Rewriter::replace(node, rewriter.emit(ops::ListFromTensor{list.grows}, {node.input(2)}));
}

// ListGet(ListFromTensor(x), i)  ->  Gather(x, i)
bool gather_rows(Node& node, Rewriter& rewriter) {
  Value* x = node.as<ops::ListGet>() ? input_of<ops::ListFromTensor>(node.input(0)) : nullptr;
  return x && replace(node, gather({rewriter, x}, {rewriter, node.input(1)}));
}

// While(ListFromTensor(x)) {...}  ->  While(x) {ListFromTensor(x) ...}, where the loop only reads the list.
bool pass_rows_into_loop(Node& node, Rewriter& /*rewriter*/) {
  if (!node.as<ops::While>()) return false;
  Graph& body = node.region(ops::While::kBody);
  bool changed = false;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Value* x = input_of<ops::ListFromTensor>(node.input(i));
    if (!x || !ops::While::is_invariant(body, i) || !node.output(i)->uses().empty()) continue;
    for (const auto& region : node.regions()) {
      Value* argument = region->inputs()[i];
      Node& list =
          region->insert(region->nodes().begin(), node.input(i)->producer().op(), node.name(), {}, {argument->type});
      argument->replace_with(list.output());
      argument->type = x->type;
      list.set_inputs({argument});
    }
    Values results = body.outputs();
    results[i] = body.inputs()[i];
    body.set_outputs(results);
    node.set_input(i, x);
    node.output(i)->type = x->type;
    changed = true;
  }
  return changed;
}

}  // namespace

std::vector<Pattern> list_patterns() {
  return {{"find_list_of_rows", find_list_of_rows},
          {"gather_rows", gather_rows},
          {"pass_rows_into_loop", pass_rows_into_loop}};
}

}  // namespace thaw::passes
