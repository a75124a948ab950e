#include "backends/opencl/backend.h"

#include <utility>

#include "backends/opencl/device_backend.h"
#include "backends/opencl/plan/encoder.h"
#include "backends/opencl/plan/partition.h"
#include "backends/opencl/plan/roles.h"
#include "backends/opencl/plan/segment.h"
#include "backends/opencl/plan/unroll.h"

namespace thaw::opencl {
namespace {

class DeviceBackend final : public runtime::Backend {
 public:
  DeviceBackend(const std::shared_ptr<Device>& device, const Style& style, const Options& options,
                std::unique_ptr<runtime::Backend> fallback, Chooser choose)
      : workspace_{Queue(device, style), std::make_shared<Buffer>(device), options.stores_halves, std::move(choose)},
        on_idle_(options.on_idle),
        fallback_(std::move(fallback)) {}

  void fuse(Graph& graph) override {
    fusion::fuse(graph, capabilities(has_room_for_attention(workspace_.queue.device()->properties())));
  }

  bool lower(Graph& graph) override {
    unroll_loops(graph, is_worth_a_step);
    if (!partition(graph, workspace_.queue.device()) && on_idle_) std::exchange(on_idle_, nullptr)();
    return true;
  }

  bool plans_for_flags() const override { return true; }

  std::unique_ptr<runtime::Kernel> prepare(const runtime::KernelRequest& request) override {
    const auto* segment = request.node.as<Segment>();
    return segment ? prepare_segment(*segment, request.inputs, workspace_) : fallback_->prepare(request);
  }

  void around_run(const runtime::RunContext& context, const std::function<void()>& run) override {
    workspace_.context = &context;
    fallback_->around_run(context, run);
  }

  size_t peak_device_bytes() const override { return workspace_.queue.device()->peak_bytes(); }

 private:
  Workspace workspace_;
  std::function<void()> on_idle_;
  std::unique_ptr<runtime::Backend> fallback_;
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const Properties& device : find_devices()) devices.push_back(device.info);
  return devices;
}

std::unique_ptr<runtime::Backend> make_backend(const std::shared_ptr<Device>& device, const Style& style,
                                               const Options& options, std::unique_ptr<runtime::Backend> fallback,
                                               Chooser choose) {
  if (!choose) choose = std::bind_front(&TunedSettings::choose, &device->settings());
  return std::make_unique<DeviceBackend>(device, style, options, std::move(fallback), std::move(choose));
}

std::unique_ptr<runtime::Backend> make_backend(size_t number, const Options& options,
                                               std::unique_ptr<runtime::Backend> fallback) {
  const std::shared_ptr<Device> device = open_device(number);
  return make_backend(device, Style::of(device->properties()), options, std::move(fallback));
}

}  // namespace thaw::opencl
