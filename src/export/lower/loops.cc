#include "export/lower/loops.h"

#include <unordered_map>
#include <utility>

#include "export/lower/rules.h"
#include "ops/control.h"

namespace thaw::exporting {
namespace {

using TensorVector = std::vector<Tensor>;

/// Runs the reference kernels. It throws where it meets a random op, or has worked too long.
class Evaluator {
 public:
  TensorVector run(const Node& node, TensorVector inputs) {
    if (const auto* constant = node.as<Constant>()) return {constant->value};
    if (node.is<ops::If>()) return run(node.region(ops::is_true(inputs[0]) ? 0 : 1), ops::part(inputs, 1));
    if (node.is<ops::While>()) {
      while (ops::is_true(run(node.region(ops::While::kCondition), inputs)[0]))
        inputs = run(node.region(ops::While::kBody), inputs);
      return inputs;
    }
    require(node.op().purity() == Purity::Pure, "it is not constant");
    const TensorVector results = node.op()(inputs);
    for (const Tensor& result : results) spend(result.size());
    return results;
  }

 private:
  void spend(int64_t elements) {
    constexpr int64_t kWorkOfAStep = 100;
    work_left_ -= kWorkOfAStep + elements;
    require(work_left_ > 0, "it takes too long");
  }

  TensorVector run(const Graph& graph, const TensorVector& arguments) {
    spend(0);
    std::unordered_map<const Value*, Tensor> known;
    const auto note = [&](const Values& values, const TensorVector& tensors) {
      for (size_t i = 0; i < values.size(); ++i) known.emplace(values[i], tensors[i]);
    };
    const auto tensors_of = [&](const Values& values) {
      TensorVector tensors;
      for (const Value* value : values) tensors.push_back(known.at(value));
      return tensors;
    };
    note(graph.inputs(), arguments);
    for (const Node& node : graph.nodes()) {
      if (!node.is_erased()) note(node.outputs(), run(node, tensors_of(node.inputs())));
    }
    return tensors_of(graph.outputs());
  }

  int64_t work_left_ = 10'000'000;
};

}  // namespace

void fold_constant_loops(Graph& graph) {
  // Not a pattern, which would try a loop that it cannot fold again in every sweep.
  for (bool changed = true; std::exchange(changed, false);) {
    for_each_node(graph, [&](Node& node, Rewriter& rewriter) {
      if (!node.is<ops::While>() || !std::ranges::all_of(node.inputs(), &Value::constant)) return;
      TensorVector inputs;
      for (const Value* input : node.inputs()) inputs.push_back(*input->constant());
      try {
        Values results;
        for (const Tensor& result : Evaluator().run(node, inputs)) results.push_back(rewriter.constant(result));
        changed = Rewriter::replace(node, results);
      } catch (const Error& error) {
        rethrow_if_exhausted(error);
      }
    });
    if (changed) rewrite(graph, {});
  }
}

}  // namespace thaw::exporting
