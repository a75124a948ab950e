#include "backends/opencl/driver/loader.h"

#include <dlfcn.h>

#include "core/error.h"

namespace thaw::opencl {
namespace {

Api load() {
  // It is never closed, since drivers leave threads behind.
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = dlerror();
    library = dlopen("libOpenCL.so", RTLD_NOW | RTLD_LOCAL);  // Its name on boards whose vendor ships it.
    require(library != nullptr,
            "the OpenCL loader cannot be opened ({}). Install it (ocl-icd-libopencl1 on Debian) and your GPU's driver.",
            cause);
  }
  const auto find = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    require(function != nullptr, "the OpenCL loader lacks {}; thaw needs OpenCL 1.2", name);
  };
  Api api;
#define THAW_FIND(name) find("cl" #name, api.name);
  THAW_OPENCL_FUNCTIONS(THAW_FIND)
#undef THAW_FIND
  return api;
}

std::string_view meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE: return "the device has too little memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of memory or other resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    default: return "the driver reports an error";
  }
}

}  // namespace

const Api& cl() {
  static const Api api = load();
  return api;
}

void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail("OpenCL cannot {}: {} (status {})", action, meaning_of(status), status);
}

}  // namespace thaw::opencl
