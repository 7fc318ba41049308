#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/integer.hpp"
#include "base/memory.hpp"
#include "base/system.hpp"

namespace gridlerp::os {
namespace {

std::atomic<int> forks = 0;

/// Held across fork(), which would otherwise leave the child's list of libraries locked.
std::mutex listing_libraries;

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { listing_libraries.lock(); }, [] { listing_libraries.unlock(); },
                   [] {
                     listing_libraries.unlock();
                     ++forks;
                   });

const CgroupLimits& limits() {
  static const CgroupLimits found = read_cgroup_limits();
  return found;
}

bool is_loaded(std::string_view name) {
  // A library may have been opened by a name with another version's suffix, or none.
  std::string_view stem = name.substr(0, name.find(".so") + 3);
  const auto matches = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    const std::string_view path = library->dlpi_name;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    return file.starts_with(*static_cast<std::string_view*>(wanted)) ? 1 : 0;
  };
  const std::scoped_lock lock(listing_libraries);
  return dl_iterate_phdr(matches, &stem) != 0;
}

}  // namespace

int usable_cores() {
  cpu_set_t mask;
  const Index cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                          ? CPU_COUNT(&mask)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp<Index>(cores, 1, limits().cores));
}

constexpr Index huge_page = 2 << 20;

void advise_huge_pages(void* memory, Index bytes) {
  if (memory == nullptr || bytes < 2 * huge_page) return;
  const auto lead = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(memory) % huge_page);
  madvise(static_cast<char*>(memory) + lead, bytes - lead, MADV_HUGEPAGE);
}

void* allocate(Index bytes) {
  constexpr Index cache_line = 64;
  const Index alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  void* const memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
  advise_huge_pages(memory, bytes);
  return memory;
}

void deallocate(void* memory) {
  std::free(memory);
}

int fork_count() {
  return forks;
}

bool around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

const char* const cuda_driver = "libcuda.so.1";
const char* const nvml = "libnvidia-ml.so.1";

void* load_library(const char* name) {
  return dlopen(name, RTLD_LAZY);
}

void* loaded_library(const char* name) {
  return is_loaded(name) ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void* find_symbol(void* library, const char* name) {
  return dlsym(library, name);
}

}  // namespace gridlerp::os

gridlerp::Index gridlerp::host_memory_bytes() {
  static const Index bytes = [] {
    struct sysinfo system{};
    if (sysinfo(&system) != 0) return os::limits().usable_bytes(os::CgroupLimits::none, 0);
    return os::limits().usable_bytes(static_cast<Index>(system.totalram * system.mem_unit),
                                     static_cast<Index>(system.totalswap * system.mem_unit));
  }();
  return bytes;
}
