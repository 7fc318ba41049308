// Working with the memory of a library that has an allocator of its own.
#pragma once

#include <functional>
#include <memory>

#include "gridlerp/types/device.hpp"

namespace gridlerp {

/// Gives `bytes` on a GPU, aligned to 512, or null to leave the request to gridlerp. The pointer is
/// dropped once the work that uses it is queued on `stream`, so reuse must be ordered after that.
using ScratchAllocator =
    std::function<std::shared_ptr<void>(Index bytes, Device device, Stream stream)>;

/// While it lives, the calls of this thread take their scratch memory on GPUs from `allocate`.
class ScratchScope {
 public:
  explicit ScratchScope(ScratchAllocator allocate);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  ScratchAllocator allocate_;
  const ScratchAllocator* outer_;
};

/// Frees what it can on a GPU. It may be called from any thread.
using OutOfMemoryHandler = void (*)(Device device);

/// When an allocation of gridlerp's own fails on a GPU, such as a `Grid`'s or a plan's, it calls
/// `handler` and tries once more. Null, the default, is no handler.
void set_out_of_memory_handler(OutOfMemoryHandler handler);

/// For a result on the host that has not been touched yet. Huge pages take most of the cost out of
/// writing to fresh memory, and an `Array` has them already.
void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace gridlerp
