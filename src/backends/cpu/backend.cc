#include "backends/cpu/backend.h"

#include "backends/cpu/plan/fusion.h"
#include "backends/cpu/plan/prepare.h"
#include "runtime/machine.h"

namespace thaw::cpu {
namespace {

class CpuBackend final : public runtime::Backend {
 public:
  CpuBackend(const Options& options, std::shared_ptr<PackedWeights> weights)
      : options_(options), workers_(options.threads), weights_(std::move(weights)) {}

  void fuse(Graph& graph) override { fuse_shared_ops(graph); }
  bool lower(Graph& graph) override { return fuse_blocks(graph, workers_.size()); }
  bool may_lower_again() const override { return true; }

  KernelPtr prepare(const runtime::KernelRequest& request) override {
    // Tables and estimates of cost follow from the sizes, so those are held to the limits first.
    for (const Type& output : request.outputs) byte_size(output.dtype, *output.shape());
    const Request full{request, workers_, *weights_, options_.winograd};
    for (const auto family : {prepare_movement, prepare_elementwise, prepare_integer, prepare_linear_algebra,
                              prepare_signal, prepare_wide_reduction}) {
      if (KernelPtr kernel = family(full)) return kernel;
    }
    if (!request.outputs.empty() && request.outputs[0].dtype == DType::Float32) {
      if (KernelPtr kernel = prepare_product(full)) return kernel;
      if (KernelPtr kernel = prepare_arithmetic(full)) return kernel;
    }
    return prepare_in_pieces(full);
  }

  void around_run(const runtime::RunContext& /*context*/, const std::function<void()>& run) override {
    const runtime::FlushedDenormals flushed;
    run();
  }

  void release_scratch() override { workers_.release(); }

 private:
  Options options_;
  Workers workers_;
  std::shared_ptr<PackedWeights> weights_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend(const Options& options, std::shared_ptr<PackedWeights> weights) {
  return std::make_unique<CpuBackend>(options, std::move(weights));
}

}  // namespace thaw::cpu
