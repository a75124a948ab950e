#include "backends/opencl/driver/device.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/opencl/driver/program_cache.h"
#include "core/error.h"

namespace thaw::opencl {
namespace {

/// Asks one of the GetInfo functions for a string. It is empty where there is no answer.
template <class Function, class... Arguments>
std::string ask_text(Function function, Arguments... arguments) {
  size_t size = 0;
  if (function(arguments..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string answer(size, '\0');
  function(arguments..., size, answer.data(), nullptr);
  answer.erase(answer.find_last_not_of(std::string_view("\0\n ", 3)) + 1);
  return answer;
}

template <class T>
T ask(cl_device_id device, cl_device_info what) {
  T answer{};
  cl().GetDeviceInfo(device, what, sizeof(answer), &answer, nullptr);
  return answer;
}

bool is_usable(cl_device_id device) {
  // "OpenCL C 1.2 ...", which compares well as text.
  return ask<cl_bool>(device, CL_DEVICE_AVAILABLE) && ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) &&
         ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) &&
         ask_text(cl().GetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2";
}

std::string kind_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "GPU";
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? "CPU" : "accelerator";
}

Properties properties_of(cl_platform_id platform, cl_device_id device) {
  std::vector<size_t> extents(std::max(ask<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 1U), 1);
  cl().GetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents.size() * sizeof(size_t), extents.data(), nullptr);
  const auto arithmetic = ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  return {.id = device,
          .info = {.name = ask_text(cl().GetDeviceInfo, device, CL_DEVICE_NAME),
                   .kind = kind_of(ask<cl_device_type>(device, CL_DEVICE_TYPE)),
                   .platform = ask_text(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME),
                   .driver = ask_text(cl().GetDeviceInfo, device, CL_DRIVER_VERSION),
                   .memory = ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)},
          .largest_buffer = ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          .largest_group = std::min(ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), extents[0]),
          .local_memory = ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          .vector_width = static_cast<int>(ask<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)),
          .divides_exactly = (arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

/// Asks one of the GetIDs functions. Having nothing to list is an error status to them.
template <class Id, class Function, class... Arguments>
std::vector<Id> list_ids(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(function(arguments..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

/// Empty where the driver gives none.
std::string binary_of(cl_program program) {
  size_t size = 0;
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) != CL_SUCCESS) return {};
  std::string binary(size, '\0');
  char* target = binary.data();
  const cl_int status =
      cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(target), static_cast<void*>(&target), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

std::string megabytes(size_t bytes) { return text("{:.1f} MB", static_cast<double>(bytes) / (1 << 20)); }

}  // namespace

std::vector<Properties> find_devices() {
  // Several drivers crash when two threads start them at once.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto platforms = list_ids<cl_platform_id>(cl().GetPlatformIDs);
  require(!platforms.empty(), "no OpenCL platform is installed. Install your GPU's OpenCL driver.");
  std::vector<Properties> found;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : list_ids<cl_device_id>(cl().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      if (is_usable(device)) found.push_back(properties_of(platform, device));
    }
  }
  require(!found.empty(), "no OpenCL platform has a device that compiles OpenCL C 1.2. Install your GPU's driver.");
  std::ranges::stable_partition(found, [](const Properties& device) { return device.info.kind == "GPU"; });
  return found;
}

std::filesystem::path default_cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value ? value : "");
  };
  if (const auto cache = variable("XDG_CACHE_HOME"); cache.is_absolute()) return cache / "thaw" / "opencl";
  const auto home = variable("HOME");
  return home.is_absolute() ? home / ".cache" / "thaw" / "opencl" : std::filesystem::path();
}

void Buffer::reserve(size_t bytes) {
  if (bytes > size_) allocate(bytes, nullptr);
}

void Buffer::assign(std::span<const std::byte> content) {
  if (!content.empty()) allocate(content.size(), content.data());
}

void Buffer::allocate(size_t bytes, const void* content) {
  release();
  const Properties& properties = device_->properties();
  const std::scoped_lock lock(device_->memory_mutex_);
  // Many drivers hand out memory that they lack, and fail only when it is used.
  constexpr std::string_view kWayOut = "Use smaller inputs, the precision f16, or the device 'cpu'.";
  require(bytes <= properties.largest_buffer,
          "the OpenCL device '{}' has too little memory: {} are needed in one piece, and it gives {}. {}",
          properties.info.name, megabytes(bytes), megabytes(properties.largest_buffer), kWayOut);
  const size_t total = device_->used_bytes_ + bytes;
  require(total <= properties.info.memory,
          "the OpenCL device '{}' has too little memory: at least {} are needed, and it has {}. {}",
          properties.info.name, megabytes(total), megabytes(properties.info.memory), kWayOut);
  const cl_mem_flags flags = content ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  handle_ = create("allocate memory", cl().CreateBuffer, device_->context(), flags, bytes, const_cast<void*>(content));
  size_ = bytes;
  device_->used_bytes_ = total;
  device_->peak_bytes_ = std::max<size_t>(device_->peak_bytes_, total);
}

void Buffer::release() {
  handle_.reset();
  const std::scoped_lock lock(device_->memory_mutex_);
  device_->used_bytes_ -= std::exchange(size_, 0);
}

Device::Device(Properties properties, std::filesystem::path cache_folder)
    : properties_(std::move(properties)),
      cache_folder_(std::move(cache_folder)),
      // Some drivers print warnings to the terminal. A quantized graph needs exact division to find its levels.
      build_options_(text("-cl-std=CL1.2 -w -cl-denorms-are-zero{}",
                          properties_.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "")),
      context_(create("open the device", cl().CreateContext, nullptr, 1, &properties_.id, nullptr, nullptr)) {}

cl_program Device::program(std::string_view name, const std::string& source) {
  const std::scoped_lock lock(programs_mutex_);
  Owned<cl_program>& program = programs_[source];
  if (program) return program.get();
  const DeviceInfo& info = properties_.info;
  const CacheEntry entry(cache_folder_,
                         text("{}\n{}\n{}\n{}\n{}\n{}", info.platform, info.name, info.driver,
                              ask_text(cl().GetDeviceInfo, properties_.id, CL_DEVICE_VERSION), build_options_, source));
  program = from_binary(entry.read());
  if (!program) {
    program = from_source(name, source);
    if (entry.is_writable()) entry.write(binary_of(program.get()));
  }
  return program.get();
}

Owned<cl_program> Device::from_binary(std::string_view binary) const {
  if (binary.empty()) return nullptr;
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      cl().CreateProgramWithBinary(context(), 1, &properties_.id, &size, &bytes, nullptr, nullptr));
  const bool is_built = program && cl().BuildProgram(program.get(), 1, &properties_.id, build_options_.c_str(), nullptr,
                                                     nullptr) == CL_SUCCESS;
  return is_built ? std::move(program) : nullptr;
}

Owned<cl_program> Device::from_source(std::string_view name, const std::string& source) const {
  const char* characters = source.c_str();
  auto program = create("read a kernel", cl().CreateProgramWithSource, context(), 1, &characters, nullptr);
  const cl_int status = cl().BuildProgram(program.get(), 1, &properties_.id, build_options_.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    fail("the OpenCL device '{}' cannot build the kernel '{}' (status {}). Its compiler says:\n{}",
         properties_.info.name, name, status,
         ask_text(cl().GetProgramBuildInfo, program.get(), properties_.id, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

}  // namespace thaw::opencl
