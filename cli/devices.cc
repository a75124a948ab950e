#include "backends/opencl/backend.h"
#include "core/error.h"
#include "runtime/machine.h"
#include "terminal.h"
#include "tools/text.h"
#include "verbs.h"

namespace thaw::cli {

int devices(const Arguments& /*arguments*/) {
  std::vector<tools::Row> rows = {{"cpu", text("tuned kernels; cores: {}", runtime::usable_cores())},
                                  {"reference", "the plain kernels that define each op"}};
  try {
    size_t number = 0;
    for (const opencl::DeviceInfo& device : opencl::list_devices()) {
      rows.push_back({text("opencl:{}", number++), text("{} ({}, {} MB; {} {})", device.name, device.kind,
                                                        device.memory >> 20U, device.platform, device.driver)});
    }
  } catch (const Error& error) {
    rows.push_back({"opencl", text("not available: {}", error.what())});
  }
  print(tools::table("<<", rows));
  return 0;
}

}  // namespace thaw::cli
