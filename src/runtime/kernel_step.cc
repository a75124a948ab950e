#include <algorithm>

#include "core/budget.h"
#include "graph/inference.h"
#include "ops/random.h"
#include "runtime/buffer.h"
#include "runtime/step.h"

namespace thaw::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// A step keeps outputs up to this size for its next run. Larger ones are let go after their last reader.
constexpr size_t kMostKeptBytes = 16 << 10;

std::vector<Type> types_of(const Values& values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

bool is_empty(const Type& type) { return std::ranges::count(*type.dims, Dim(0)) > 0; }

bool has_fixed_sizes(const Node& node) {
  const auto is_fixed = [](const Value* value) { return value->type.list || has_fixed_size(value->type); };
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!is_fixed(node.output(i))) return false;
  }
  return std::ranges::all_of(node.inputs(), is_fixed);
}

class KernelStep : public Step {
 public:
  using Step::Step;

  void prepare(Backend& backend, std::span<const Type> inputs, std::span<const Type> outputs) {
    const bool is_offered = !node().op().is_view() && std::ranges::all_of(inputs, has_fixed_size) &&
                            std::ranges::all_of(outputs, has_fixed_size) && !std::ranges::all_of(outputs, is_empty);
    kernel_ = is_offered ? backend.prepare({node(), inputs, outputs}) : nullptr;
  }

  bool may_overwrite(size_t input) const final { return kernel_ && kernel_->may_overwrite(input); }

  bool resize() override { return kernel_ && !is_empty(node().output()->type) && kernel_->resize(node()); }

  void run(Inputs inputs, Outputs outputs, std::byte* /*arena*/, RunContext& context) final {
    const Clock::time_point start = context.observer ? Clock::now() : Clock::time_point();
    try {
      compute(inputs, outputs, context);
    } catch (Error& error) {
      rethrow_at(node(), error);
    } catch (const Halt& halt) {
      if (halt.kind != ErrorKind::Limit) throw;
      throw Halt(halt.kind, text("node '{}' ({}): {}", node().name(), node().op().name(), halt.what()));
    }
    if (!context.observer) return;
    context.observer(
        {node(), inputs, outputs, Clock::now() - start, kernel_ ? kernel_->parts() : std::span<const StepPart>()});
  }

 protected:
  virtual void compute(Inputs inputs, Outputs outputs, RunContext& context) {
    if (kernel_) return kernel_->run(inputs, outputs);
    if (const auto* random = node().as<ops::Random>())
      return random->draw(inputs, outputs[0], context.random_positions);
    node().op().evaluate(inputs, outputs);
  }

 private:
  std::unique_ptr<Kernel> kernel_;
};

/// For a view of memory that lies elsewhere in each run.
class StaticViewStep final : public KernelStep {
 public:
  explicit StaticViewStep(const Node& node) : KernelStep(node), shape_(*node.output()->type.shape()) {}

 private:
  void compute(Inputs inputs, Outputs outputs, RunContext& /*context*/) override {
    outputs[0] = inputs[0].reshaped(shape_);
  }

  Shape shape_;
};

class InPlaceStep final : public KernelStep {
 public:
  InPlaceStep(const Node& node, Journal* journal) : KernelStep(node), journal_(journal), is_static_(is_static(node)) {}

  bool provides(size_t /*output*/) const override { return true; }

 private:
  void compute(Inputs inputs, Outputs outputs, RunContext& /*context*/) override {
    if (!is_static_) check_shapes(inputs);
    outputs[0] = inputs[0];
    if (inputs[0].size() == 0) return;
    if (journal_) journal_->note(inputs[0], inputs[1]);
    node().op().evaluate(inputs, outputs);
  }

  void check_shapes(Inputs inputs) const {
    std::vector<Type> types(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) types[i] = Type::of(inputs[i].dtype(), inputs[i].shape());
    node().op().infer(Operands(types, inputs));
  }

  Journal* journal_;
  bool is_static_;
};

class DynamicStep final : public KernelStep {
 public:
  DynamicStep(const Node& node, Backend& backend)
      : KernelStep(node), backend_(backend), types_(types_of(node.inputs())), seen_(types_.size()) {
    for (const Value* output : node.outputs()) results_.push_back({.is_placed = has_fixed_size(output->type)});
  }

  bool resize() override { return false; }

 private:
  /// An input as it was when the step was last prepared.
  struct Seen {
    Shape shape;
    Tensor content;  // Only where the shape rule read it.
  };
  struct Result {
    bool is_placed = false;
    std::optional<Shape> shape;  // Absent where the kernel decides.
    Buffer buffer;
    Tensor kept;  // A view of the buffer, where the output is small.
  };

  void compute(Inputs inputs, Outputs outputs, RunContext& context) override {
    if (!is_prepared_for(inputs)) prepare_for(inputs);
    if (node().op().is_view()) {
      outputs[0] = inputs[0].reshaped(results_[0].shape.value());
      return;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Result& result = results_[i];
      if (result.is_placed) continue;
      const bool allocates = result.shape && !result.kept.has_value();
      outputs[i] = allocates ? uninitialized(node().output(i)->dtype(), *result.shape) : result.kept;
    }
    KernelStep::compute(inputs, outputs, context);
  }

  bool is_prepared_for(Inputs inputs) const {
    for (size_t i = 0; is_prepared_ && i < inputs.size(); ++i) {
      const Seen& seen = seen_[i];
      if (inputs[i].shape() != seen.shape || (seen.content.has_value() && !identical(inputs[i], seen.content)))
        return false;
    }
    return is_prepared_;
  }

  void prepare_for(Inputs inputs) {
    is_prepared_ = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      seen_[i].shape = inputs[i].shape();
      types_[i].dims = to_dims(inputs[i].shape());
    }
    const Operands operands(types_, inputs);
    const OutputTypes output_types = node().op().infer(operands);
    for (size_t i = 0; i < inputs.size(); ++i)
      seen_[i].content = operands.was_consulted(i) ? inputs[i].clone() : Tensor();
    for (size_t i = 0; i < results_.size(); ++i) set_shape(results_[i], output_types[i], node().output(i)->type);
    prepare(backend_, types_, output_types);
    is_prepared_ = true;
  }

  static void set_shape(Result& result, const Type& actual, const Type& planned) {
    result.shape = actual.list ? std::nullopt : actual.shape();
    result.kept = {};
    if (result.is_placed) {
      require(compatible(actual.partial_shape(), planned.shape()), "the result is {}, where {} was planned", actual,
              planned);
    } else if (result.shape && is_plain(actual.dtype)) {
      const size_t bytes = byte_size(actual.dtype, *result.shape);
      if (bytes <= kMostKeptBytes)
        result.kept = Tensor::view(actual.dtype, *result.shape, result.buffer.at_least(bytes));
    }
  }

  Backend& backend_;
  std::vector<Type> types_;
  std::vector<Seen> seen_;
  std::vector<Result> results_;
  bool is_prepared_ = false;
};

}  // namespace

bool is_static(const Node& node, const Operands& accepted) {
  for (size_t i = 0; i < accepted.size(); ++i) {
    if (accepted.was_consulted(i)) return false;
  }
  return has_fixed_sizes(node);
}

bool is_static(const Node& node) {
  if (!has_fixed_sizes(node)) return false;
  const Operands operands = node.operands();
  try {
    node.op().infer(operands);
  } catch (const Error&) {
    return false;  // A run that gets here reports it.
  }
  return is_static(node, operands);
}

std::unique_ptr<Step> make_kernel_step(const Node& node, bool is_static, Backend& backend) {
  if (!is_static) return std::make_unique<DynamicStep>(node, backend);
  if (node.op().is_view()) return std::make_unique<StaticViewStep>(node);
  auto step = std::make_unique<KernelStep>(node);
  step->prepare(backend, types_of(node.inputs()), types_of(node.outputs()));
  return step;
}

std::unique_ptr<Step> make_in_place_step(const Node& node, Journal* journal) {
  return std::make_unique<InPlaceStep>(node, journal);
}

}  // namespace thaw::runtime
