#include "backends/opencl/plan/segment.h"

#include "backends/opencl/plan/encoder.h"
#include "core/spending.h"
#include "graph/inference.h"

namespace thaw::opencl {
namespace {

// Where a run may be stopped, the device is given no more than this at a time.
constexpr size_t kCommandsBetweenChecks = 8;

class SegmentKernel final : public runtime::Kernel {
 public:
  SegmentKernel(const Segment& segment, const Operands& inputs, Workspace& workspace)
      : workspace_(workspace), body_(segment.specialized(inputs)), script_(encode(segment, *body_, workspace)) {
    segment.constants = script_.constants;
  }

  void run(Inputs inputs, Outputs outputs) override {
    workspace_.arena->reserve(script_.arena_bytes);
    try {
      play(inputs, outputs, workspace_.queue, *workspace_.context);
    } catch (...) {
      workspace_.queue.abandon();
      throw;
    }
  }

  std::span<const runtime::StepPart> parts() const override { return parts_; }

 private:
  void play(Inputs inputs, Outputs outputs, Queue& queue, const runtime::RunContext& context) {
    const bool may_stop = may_be_stopped();
    queue.set_timing(context.observer != nullptr);
    parts_.clear();
    size_t count = 0;
    for (const Command& command : script_.commands) {
      try {
        command.enqueue(inputs, outputs);
      } catch (Error& error) {
        rethrow_at(*command.node, error);
      }
      if (context.observer) parts_.push_back({command.name, command.op, "opencl", queue.take_time()});
      if (may_stop && ++count % kCommandsBetweenChecks == 0) {
        queue.finish();
        throw_if_stopped();
      }
    }
    queue.finish();
    queue.set_timing(false);
  }

  Workspace& workspace_;
  std::unique_ptr<Graph> body_;
  Script script_;
  std::vector<runtime::StepPart> parts_;
};

}  // namespace

std::unique_ptr<Graph> Segment::specialized(const Operands& in) const {
  std::unique_ptr<Graph> graph = body->clone();
  for (size_t i = 0; i < in.size(); ++i) graph->inputs()[i]->type = in[i].without_content();
  for (Node& node : graph->nodes()) refresh_types(node);
  return graph;
}

OutputTypes Segment::infer(const Operands& in) const {
  const std::unique_ptr<Graph> graph = specialized(in);
  OutputTypes types;
  for (const Value* output : graph->outputs()) types.push_back(output->type.without_content());
  return types;
}

std::unique_ptr<runtime::Kernel> prepare_segment(const Segment& segment, std::span<const Type> inputs,
                                                 Workspace& workspace) {
  std::vector<const Type*> types;
  for (const Type& type : inputs) types.push_back(&type);
  return std::make_unique<SegmentKernel>(segment, Operands(types), workspace);
}

}  // namespace thaw::opencl
