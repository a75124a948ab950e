#include <algorithm>
#include <array>

#include "core/spending.h"
#include "graph/inference.h"
#include "ops/control.h"
#include "runtime/buffer.h"
#include "runtime/plan.h"
#include "runtime/step.h"

namespace thaw::runtime {
namespace {

/// A step with two regions, of which one runs at a time.
class ControlStep : public Step {
 public:
  ControlStep(const Node& node, Backend& backend)
      : Step(node), plans_{Plan(node.region(0), backend), Plan(node.region(1), backend)} {
    for (const Value* output : node.outputs()) is_placed_.push_back(has_fixed_size(output->type));
  }

  size_t arena_bytes() const override { return std::max(plans_[0].arena_bytes(), plans_[1].arena_bytes()); }

 protected:
  Plan& plan(size_t region) { return plans_.at(region); }

  void deliver(const Tensor& result, Outputs outputs, size_t index) const {
    Tensor& output = outputs[index];
    if (!is_placed_[index]) {
      output = retained(result);
      return;
    }
    require(result.shape() == output.shape(), "node '{}': a result is {}, where {} was planned", node().name(), result,
            output);
    copy_elements(result, 0, output, 0, result.size());
  }

 private:
  std::array<Plan, 2> plans_;
  std::vector<bool> is_placed_;
};

class IfStep final : public ControlStep {
 public:
  using ControlStep::ControlStep;

  void run(Inputs inputs, Outputs outputs, std::byte* arena, RunContext& context) override {
    Plan& branch = plan(ops::is_true(inputs[0]) ? 0 : 1);
    branch.run(inputs.from(1), arena, context);
    for (size_t i = 0; i < outputs.size(); ++i) deliver(branch.output(i), outputs, i);
  }
};

/// Whether a loop's condition may give another answer after a step.
bool has_changing_condition(const Node& loop) {
  const Graph& condition = loop.region(ops::While::kCondition);
  for (size_t i = 0; i < condition.inputs().size(); ++i) {
    if (!condition.inputs()[i]->uses().empty() && !ops::While::is_invariant(loop.region(ops::While::kBody), i))
      return true;
  }
  return std::ranges::any_of(condition.nodes(), [](const Node& node) {
    return node.op().purity() == Purity::Volatile || !node.regions().empty();
  });
}

class WhileStep final : public ControlStep {
 public:
  WhileStep(const Node& node, Backend& backend)
      : ControlStep(node, backend),
        can_end_(has_changing_condition(node)),
        values_(node.inputs().size()),
        copies_(values_.size()) {
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!ops::While::is_invariant(node.region(ops::While::kBody), i)) carried_.push_back(i);
    }
  }

  void run(Inputs inputs, Outputs outputs, std::byte* arena, RunContext& context) override {
    Plan& condition = plan(ops::While::kCondition);
    Plan& body = plan(ops::While::kBody);
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = &inputs[i];
    for (size_t side = 0;; side = 1 - side) {
      throw_if_stopped();
      condition.run(values_, arena, context);
      if (!ops::is_true(condition.output(0))) break;
      count_step();
      body.run(values_, arena, context);
      for (const size_t i : carried_) values_[i] = &copies_[i].at(side).keep(body.output(i));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!node().output(i)->uses().empty()) deliver(*values_[i], outputs, i);
    }
  }

 private:
  void count_step() const {
    try {
      require(can_end_, "the loop is endless: nothing that its condition reads ever changes");
      count_loop_step();
    } catch (Error& error) {
      rethrow_at(node(), error);
    }
  }

  /// Holds a value from one step to the next, while the body's memory is written again.
  class Copy {
   public:
    const Tensor& keep(const Tensor& value) {
      if (value.owns_memory() || !is_plain(value.dtype())) return tensor_ = retained(value);
      if (!tensor_.has_value() || tensor_.owns_memory() || tensor_.shape() != value.shape()) {
        tensor_ = {};
        tensor_ = Tensor::view(value.dtype(), value.shape(), buffer_.at_least(value.bytes().size()));
      }
      copy_elements(value, 0, tensor_, 0, value.size());
      return tensor_;
    }

   private:
    Buffer buffer_;
    Tensor tensor_;
  };

  bool can_end_;
  std::vector<size_t> carried_;
  std::vector<const Tensor*> values_;
  // Two for each value, used in turn, because an output of the body may be a view of any of its inputs.
  std::vector<std::array<Copy, 2>> copies_;
};

}  // namespace

std::unique_ptr<Step> make_control_step(const Node& node, Backend& backend) {
  if (node.as<ops::If>()) return std::make_unique<IfStep>(node, backend);
  return std::make_unique<WhileStep>(node, backend);
}

}  // namespace thaw::runtime
