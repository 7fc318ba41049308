// Error checks and scopes for the CUDA back end's own use.
#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <functional>
#include <memory>
#include <string_view>

#include "gridlerp/types/device.hpp"

namespace gridlerp::cuda {

/// Throws a MemoryError or a DeviceError if CUDA failed while `doing` something.
void check(cudaError_t result, std::string_view doing);

/// Calls `allocate`, and again if the out-of-memory handler may have made room. Throws if it fails.
void check_allocation(const std::function<cudaError_t()>& allocate, Index bytes, int device);

int attribute(cudaDeviceAttr which, int device);

/// Makes a device current, and restores the caller's on leaving. Says why if it is unusable.
/// It makes a context on no other device.
class DeviceScope {
 public:
  /// For finding out whether the device is usable.
  struct Untried {};

  explicit DeviceScope(int device);
  DeviceScope(int device, Untried);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
  bool had_context_ = false;
  bool changed_ = false;
};

/// Lets this thread allocate, upload and free while some stream is being captured into a graph.
class OutsideCapture {
 public:
  OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture();

 private:
  int mode_ = cudaStreamCaptureModeRelaxed;
  bool changed_ = false;
};

/// Runs a clean-up, which has no way to report that CUDA has already shut down or failed.
template <class CleanUp>
void quietly(int device, CleanUp clean_up) noexcept {
  try {
    const DeviceScope scope(device);
    check(clean_up(), "freeing memory");
  } catch (const std::exception&) {
    return;
  }
}

/// Owns `made` until `free` is quietly called on it.
template <class T, class Free>
std::shared_ptr<T> owned(T* made, int device, Free free) {
  return {made, [=](T* last) { quietly(device, [&] { return free(last); }); }};
}

/// What launches need to know of a usable device.
struct Hardware {
  int multiprocessors = 0;
  Index memory_bytes = 0;
  /// For one block, if it asks.
  Index most_shared_bytes = 0;
  /// Maxwell cards and some virtual ones have none.
  bool has_memory_pools = false;
};

const Hardware& hardware(int device);

enum class Engine { axis, points, texture, lines };

/// Only before `main`.
void add_kernel(Engine engine, const void* kernel);
/// Loads an engine's kernels onto `device` now. CUDA would load each at its first launch, and wait.
void load_kernels(Engine engine, int device);

/// Lets a kernel take all the shared memory that the current device has.
void allow_most_shared_memory(const void* kernel);

/// Any kernel of this library, to find out whether a device can run them.
const void* probe_kernel();

}  // namespace gridlerp::cuda
