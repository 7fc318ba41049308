#include <windows.h>

#include <malloc.h>

#include <bit>

#include "base/memory.hpp"
#include "base/system.hpp"

namespace gridlerp::os {
namespace {

/// The pool's threads outlive a `FreeLibrary`, such as that of MATLAB's `clear`.
[[maybe_unused]] const BOOL is_pinned = [] {
  static constexpr wchar_t inside = 0;
  HMODULE module = nullptr;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            &inside, &module);
}();

}  // namespace

int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  // A mask covers only one group of 64 cores.
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != 0 && own != all)
    return std::popcount(own);
  return std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

// Large pages need a privilege there.
void advise_huge_pages(void* /*memory*/, Index /*bytes*/) {}

void* allocate(Index bytes) {
  constexpr std::size_t cache_line = 64;
  return _aligned_malloc(bytes, cache_line);
}

void deallocate(void* memory) {
  _aligned_free(memory);
}

int fork_count() {
  return 0;
}

bool around_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {
  return true;
}

std::chrono::nanoseconds coarse_time() {
  return std::chrono::milliseconds(GetTickCount64());
}

const char* const cuda_driver = "nvcuda.dll";
const char* const nvml = "nvml.dll";

void* load_library(const char* name) {
  return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

void* loaded_library(const char* name) {
  HMODULE module = nullptr;
  return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN, name, &module) ? module : nullptr;
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace gridlerp::os

gridlerp::Index gridlerp::host_memory_bytes() {
  static const Index bytes = [] {
    MEMORYSTATUSEX memory{};
    memory.dwLength = sizeof memory;
    // Despite its name, this counts both memory and the page file.
    return GlobalMemoryStatusEx(&memory) ? static_cast<Index>(memory.ullTotalPageFile)
                                         : os::CgroupLimits::none;
  }();
  return bytes;
}
