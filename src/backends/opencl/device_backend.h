#pragma once

#include "backends/opencl/backend.h"
#include "backends/opencl/driver/queue.h"

namespace thaw::opencl {

/// A backend on a device that is already open, with any tuning that is within its limits.
std::unique_ptr<runtime::Backend> make_backend(const std::shared_ptr<Device>& device, const Tuning& tuning,
                                               const Options& options, std::unique_ptr<runtime::Backend> fallback);

}  // namespace thaw::opencl
