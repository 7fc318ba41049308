// Which GPUs can be used, and why not.
#include "cuda/runtime/context.hpp"

#include <atomic>
#include <map>

#include "base/lazy.hpp"
#include "base/system.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/runtime/driver.hpp"
#include "cuda/runtime/inventory.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cuda {
namespace {

constexpr Build build{GRIDLERP_CUDA_ARCHITECTURES, CUDART_VERSION};

constexpr const char* forked_too_late =
    "CUDA was started before this process was forked, and does not survive that; fork before "
    "using a GPU, or spawn the process";

/// The `os::fork_count` of the process in which this library started CUDA, if it has.
std::atomic<int> started_in = -1;

std::string explain(cudaError_t result) {
  const bool is_fork = result == cudaErrorInitializationError && os::fork_count() != 0;
  return is_fork ? forked_too_late : cudaGetErrorString(result);
}

std::multimap<Engine, const void*>& kernels() {
  static auto* const all = new std::multimap<Engine, const void*>;
  return *all;
}

cudaError_t load_kernel(const void* kernel) {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, kernel);
}

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

/// Why there is no GPU at all, or nothing if `count` has been set to how many there are.
std::string count_devices(int& count) {
  count = 0;
  if (started_in >= 0 && started_in != os::fork_count()) return forked_too_late;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess && count > 0) {
    started_in = os::fork_count();
    return "";
  }
  cudaGetLastError();
  count = 0;
  if (driver_version() == 0) return "no NVIDIA driver is installed";
  switch (result) {
    case cudaSuccess:
    case cudaErrorNoDevice: return "no GPU is present, or CUDA_VISIBLE_DEVICES hides them all";
    case cudaErrorInsufficientDriver:
      return concat("the NVIDIA driver supports CUDA ", version_text(driver_version()),
                    " but this build needs ", version_text(build.toolkit), "; update the driver");
    default: return concat("CUDA failed to start: ", explain(result));
  }
}

/// It makes no context.
Gpu describe(int device) {
  cudaDeviceProp properties{};
  const cudaError_t result = cudaGetDeviceProperties(&properties, device);
  Gpu gpu{device, properties.name, 10 * properties.major + properties.minor,
          static_cast<Index>(properties.totalGlobalMem), ""};
  if (result != cudaSuccess) cudaGetLastError();
  gpu.problem = result == cudaSuccess ? find_problem(build, gpu, driver_version())
                                      : concat("CUDA cannot describe it: ", explain(result));
  return gpu;
}

/// Makes the GPU's context and loads a kernel. Says why not, or nothing.
std::string try_out(const Gpu& gpu) try {
  const OutsideCapture outside_capture;
  const DeviceScope scope(gpu.index, DeviceScope::Untried());
  const cudaError_t result = load_kernel(probe_kernel());
  if (result == cudaSuccess) return "";
  cudaGetLastError();
  switch (result) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction: return lacks_code(build, gpu);
    case cudaErrorUnsupportedPtxVersion:
      return driver_too_old_for_ptx(build, gpu, driver_version());
    default: return concat("CUDA failed to start on it: ", explain(result));
  }
} catch (const Error& error) {
  return error.what();
}

Hardware inspect(int device) {
  int count = 0;
  std::string problem = count_devices(count);
  if (problem.empty() && (device < 0 || device >= count)) {
    problem = concat("there is no such GPU; this machine has ", count, ", numbered from 0");
  }
  Gpu gpu = problem.empty() ? describe(device) : Gpu{.name = "", .problem = problem};
  if (gpu.problem.empty()) gpu.problem = try_out(gpu);
  if (!gpu.problem.empty()) fail<DeviceError>("cannot use cuda:", device, ": ", gpu.problem);
  return {.multiprocessors = attribute(cudaDevAttrMultiProcessorCount, device),
          .memory_bytes = gpu.memory_bytes,
          .most_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
          .has_memory_pools = attribute(cudaDevAttrMemoryPoolsSupported, device) != 0};
}

int usable(int device) {
  hardware(device);
  return device;
}

}  // namespace

void check(cudaError_t result, std::string_view doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // So that the caller's next check does not trip over it.
  if (result == cudaErrorMemoryAllocation) fail<MemoryError>("out of GPU memory while ", doing);
  fail<DeviceError>("CUDA failed while ", doing, ": ", explain(result));
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "asking about the GPU");
  return value;
}

const Hardware& hardware(int device) {
  static const auto* const known = new LazyMap<Hardware>;  // Static plans may outlive a static.
  return known->get(device, [&] { return inspect(device); });
}

DeviceScope::DeviceScope(int device) : DeviceScope(usable(device), Untried()) {}

DeviceScope::DeviceScope(int device, Untried /*tag*/) {
  const Driver* const driver = loaded_driver();
  if (driver == nullptr) fail<DeviceError>("CUDA has started, but not from ", os::cuda_driver);
  // A thread has no context until it chooses, and is on device 0 meanwhile.
  void* context = nullptr;
  had_context_ = driver->current_context(&context) == 0 && context != nullptr;
  if (had_context_) check(cudaGetDevice(&previous_), "asking for the current GPU");
  changed_ = previous_ != device;
  if (changed_ || !had_context_) check(cudaSetDevice(device), "choosing the GPU");
}

DeviceScope::~DeviceScope() {
  if (!changed_) return;
  // Choosing a device makes its context, which takes hundreds of MiB there.
  if (had_context_ || has_context(previous_)) {
    cudaSetDevice(previous_);
  } else {
    loaded_driver()->set_current_context(nullptr);
  }
}

OutsideCapture::OutsideCapture() {
  const Driver* const loaded = loaded_driver();
  changed_ = loaded != nullptr && loaded->exchange_capture_mode(&mode_) == 0;
}

OutsideCapture::~OutsideCapture() {
  if (changed_) loaded_driver()->exchange_capture_mode(&mode_);
}

void allow_most_shared_memory(const void* kernel) {
  int device = 0;
  check(cudaGetDevice(&device), "asking for the current GPU");
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "asking about a kernel");
  const auto most =
      static_cast<int>(hardware(device).most_shared_bytes - attributes.sharedSizeBytes);
  if (attributes.maxDynamicSharedSizeBytes >= most) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "asking for shared memory");
}

void add_kernel(Engine engine, const void* kernel) {
  kernels().emplace(engine, kernel);
}

void load_kernels(Engine engine, int device) {
  static const auto* const loaded = new LazyMap<bool>;
  loaded->get(4 * device + static_cast<int>(engine), [&] {
    const DeviceScope scope(device);
    const OutsideCapture outside_capture;
    for (const auto& [own, kernel] : kernels())
      check(own == engine ? load_kernel(kernel) : cudaSuccess, "loading a kernel");
    return true;
  });
}

}  // namespace gridlerp::cuda

namespace gridlerp {

const GpuBackend& gpu_backend(int index) {
  static const auto* const backends = new LazyMap<cuda::CudaBackend>;
  return backends->get(index, [&] { return cuda::CudaBackend(index); });
}

Device first_usable_device() {
  int count = 0;
  cuda::count_devices(count);
  for (int index = 0; index < count; ++index) {
    try {
      gpu_backend(index);
      return Device::cuda(index);
    } catch (const DeviceError&) {
      continue;
    }
  }
  return Device::cpu();
}

CudaStatus cuda_status() {
  using namespace cuda;
  CudaStatus found;
  found.architectures = build.architectures;
  // Even counting the GPUs with CUDA would deny them to a child that is forked later.
  const bool has_started = started_in >= 0 || driver_has_started();
  const std::optional<Inventory> listed = has_started ? std::nullopt : inventory_from_nvml();
  if (listed && listed->driver / 1000 >= build.toolkit / 1000) {
    found.gpus = listed->gpus;
    for (Gpu& gpu : found.gpus) gpu.problem = find_problem(build, gpu, listed->driver);
    return found;
  }
  int count = 0;
  found.problem = count_devices(count);
  for (int device = 0; device < count; ++device) found.gpus.push_back(describe(device));
  return found;
}

}  // namespace gridlerp
