#include "cuda/runtime/driver.hpp"

#include <array>
#include <atomic>
#include <memory>

#include "backend.hpp"
#include "base/system.hpp"

namespace gridlerp::cuda {
namespace {

std::atomic<const Driver*> found_driver = nullptr;

/// Loading and starting the driver takes far longer than this, so no GPU memory can have come
/// about since it was last seen to be absent.
constexpr std::chrono::milliseconds absence_holds_for(10);

const Driver* recently_loaded_driver() {
  if (const Driver* const driver = found_driver) return driver;
  static std::atomic<std::chrono::nanoseconds> next_look{};
  const auto now = os::coarse_time();
  if (now < next_look.load()) return nullptr;
  const Driver* const driver = loaded_driver();
  next_look = now + absence_holds_for;
  return driver;
}

}  // namespace

const Driver* loaded_driver() {
  const Driver* known = found_driver;
  if (known != nullptr) return known;
  void* const library = os::loaded_library(os::cuda_driver);
  if (library == nullptr) return nullptr;
  auto driver = std::make_unique<Driver>();
  const auto find = [&](const char* name, auto& function) {
    return os::find_function(library, name, function);
  };
  const bool is_whole = find("cuCtxGetCurrent", driver->current_context) &&
                        find("cuCtxSetCurrent", driver->set_current_context) &&
                        find("cuDevicePrimaryCtxGetState", driver->primary_context_state) &&
                        find("cuThreadExchangeStreamCaptureMode", driver->exchange_capture_mode) &&
                        find("cuPointerGetAttributes", driver->pointer_attributes);
  if (!is_whole) return nullptr;
  return found_driver.compare_exchange_strong(known, driver.get()) ? driver.release() : known;
}

bool driver_has_started() {
  const Driver* const driver = loaded_driver();
  void* context = nullptr;
  return driver != nullptr && driver->current_context(&context) == 0;
}

bool has_context(int device) {
  const Driver* const driver = loaded_driver();
  unsigned flags = 0;
  int is_active = 0;
  return driver != nullptr && driver->primary_context_state(device, &flags, &is_active) == 0 &&
         is_active != 0;
}

}  // namespace gridlerp::cuda

bool gridlerp::may_have_gpu_memory() {
  return cuda::recently_loaded_driver() != nullptr;
}

std::optional<int> gridlerp::gpu_holding(const void* address) {
  const cuda::Driver* const driver = cuda::recently_loaded_driver();
  if (driver == nullptr) return std::nullopt;
  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE, _IS_MANAGED and _DEVICE_ORDINAL, and CU_MEMORYTYPE_DEVICE.
  std::array attributes = {2, 8, 9};
  constexpr int device_memory = 2;
  int type = 0;
  int is_managed = 0;
  int device = 0;
  std::array<void*, 3> values = {&type, &is_managed, &device};
  const int result = driver->pointer_attributes(attributes.size(), attributes.data(), values.data(),
                                                reinterpret_cast<std::uintptr_t>(address));
  if (result != 0 || type != device_memory || is_managed != 0) return std::nullopt;
  return device;
}
