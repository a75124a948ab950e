#include "backends/opencl/backend.h"

#include <utility>

#include "backends/opencl/device_backend.h"
#include "backends/opencl/plan/partition.h"
#include "backends/opencl/plan/roles.h"
#include "backends/opencl/plan/segment.h"

namespace thaw::opencl {
namespace {

class DeviceBackend final : public runtime::Backend {
 public:
  DeviceBackend(const std::shared_ptr<Device>& device, const Tuning& tuning, const Options& options,
                std::unique_ptr<runtime::Backend> fallback)
      : workspace_{Queue(device, tuning), std::make_shared<Buffer>(device), options.stores_halves},
        on_idle_(options.on_idle),
        fallback_(std::move(fallback)) {}

  void lower(Graph& graph) override {
    fusion::fuse(graph, capabilities());
    if (!partition(graph, workspace_.queue.device()) && on_idle_) std::exchange(on_idle_, nullptr)();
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

/// The sessions on one device share it, and with it their programs and weights.
std::shared_ptr<Device> open_device(size_t number) {
  const std::vector<Properties> all = find_devices();
  require(number < all.size(), "there is no device opencl:{}; the last is opencl:{}. `thaw devices` lists them.",
          number, all.size() - 1);
  static std::mutex mutex;
  static std::map<cl_device_id, std::weak_ptr<Device>> open;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Device> device = open[all[number].id].lock();
  if (!device) open[all[number].id] = device = std::make_shared<Device>(all[number], default_cache_folder());
  return device;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const Properties& device : find_devices()) devices.push_back(device.info);
  return devices;
}

std::unique_ptr<runtime::Backend> make_backend(const std::shared_ptr<Device>& device, const Tuning& tuning,
                                               const Options& options, std::unique_ptr<runtime::Backend> fallback) {
  return std::make_unique<DeviceBackend>(device, tuning, options, std::move(fallback));
}

std::unique_ptr<runtime::Backend> make_backend(size_t number, const Options& options,
                                               std::unique_ptr<runtime::Backend> fallback) {
  const std::shared_ptr<Device> device = open_device(number);
  return make_backend(device, Tuning::of(device->properties()), options, std::move(fallback));
}

}  // namespace thaw::opencl
