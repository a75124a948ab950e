// Branches on constants, and dead code in an If or a While.
#include "ops/control.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ops/rules.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

using ops::While;

Values without(const Values& values, const std::vector<bool>& unwanted) {
  Values kept;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!unwanted[i]) kept.push_back(values[i]);
  }
  return kept;
}

bool any(const std::vector<bool>& flags) { return std::ranges::find(flags, true) != flags.end(); }

/// Replaces an If or a While by one with fewer arguments and results. A While's condition keeps its one result.
bool prune(Node& node, Rewriter& rewriter, const std::vector<bool>& arguments, const std::vector<bool>& results) {
  if (!any(arguments) && !any(results)) return false;
  const bool is_loop = node.as<While>();
  Regions regions = node.take_regions();
  for (size_t i = 0; i < regions.size(); ++i) {
    Graph& region = *regions[i];
    if (!is_loop || i == While::kBody) region.set_outputs(without(region.outputs(), results));
    region.collect_garbage();
    region.remove_inputs(arguments);
  }
  const Values inputs = without(node.inputs(), is_loop ? arguments : ops::joined({false}, arguments));
  const Values kept = rewriter.emit_all(node.op(), inputs, std::move(regions));
  const Values old = without(node.outputs(), results);
  for (size_t i = 0; i < kept.size(); ++i) old[i]->replace_with(kept[i]);
  Graph::erase(node);
  return true;
}

/// The values of a region that some results, and its effects, need.
class Needed {
 public:
  explicit Needed(const Graph& region) {
    for (const Node& node : region.nodes()) {
      if (node.has_effect()) add(node.inputs());
    }
  }

  void add(Values pending) {
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      const Values& inputs = value->producer().inputs();
      if (nodes_.insert(&value->producer()).second) pending.insert(pending.end(), inputs.begin(), inputs.end());
    }
  }
  bool contains(const Value* value) const { return nodes_.contains(&value->producer()); }

 private:
  std::unordered_set<const Node*> nodes_;
};

// If(true, then, else)  ->  then
bool take_branch(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::If>() || !node.input(0)->constant()) return false;
  const Graph& branch = node.region(ops::is_true(*node.input(0)->constant()) ? 0 : 1);
  return Rewriter::replace(node, rewriter.emit_copy(branch, ops::part(node.inputs(), 1)));
}

// An If loses the results that nothing reads or that both branches only pass on, and the arguments that neither needs.
bool prune_if(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::If>()) return false;
  const Graph& first = node.region(0);
  const Graph& second = node.region(1);
  std::vector<bool> results(node.output_count());
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t argument = std::ranges::find(first.inputs(), first.outputs()[i]) - first.inputs().begin();
    if (argument < first.inputs().size() && second.outputs()[i] == second.inputs()[argument])
      node.output(i)->replace_with(node.input(argument + 1));
    results[i] = node.output(i)->uses().empty();
  }
  std::vector<bool> arguments(first.inputs().size(), true);
  for (const Graph* branch : {&first, &second}) {
    Needed needed(*branch);
    needed.add(without(branch->outputs(), results));
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = arguments[i] && !needed.contains(branch->inputs()[i]);
  }
  return prune(node, rewriter, arguments, results);
}

// A While loses the values that neither its readers nor its condition need, directly or through other values.
bool prune_while(Node& node, Rewriter& rewriter) {
  if (!node.as<While>()) return false;
  const Graph& condition = node.region(While::kCondition);
  const Graph& body = node.region(While::kBody);
  Needed by_condition(condition);
  by_condition.add(condition.outputs());
  Needed by_body(body);
  std::vector<bool> unneeded(node.output_count(), true);
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = 0; i < unneeded.size(); ++i) {
      if (While::is_invariant(body, i)) node.output(i)->replace_with(node.input(i));
      const bool is_needed = !node.output(i)->uses().empty() || by_condition.contains(condition.inputs()[i]) ||
                             by_body.contains(body.inputs()[i]);
      if (!unneeded[i] || !is_needed) continue;
      unneeded[i] = false;
      by_body.add({body.outputs()[i]});
      changed = true;
    }
  }
  return prune(node, rewriter, unneeded, unneeded);
}

}  // namespace

std::vector<Pattern> control_patterns() {
  return {{"take_branch", take_branch}, {"prune_if", prune_if}, {"prune_while", prune_while}};
}

}  // namespace thaw::passes
