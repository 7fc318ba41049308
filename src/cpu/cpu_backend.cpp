#include "cpu/cpu_backend.hpp"

#include <atomic>
#include <cstdlib>

#include "base/memory.hpp"
#include "base/operands.hpp"
#include "base/system.hpp"
#include "cpu/thread_pool.hpp"
#include "gridlerp/cpu.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

/// Never freed, since a thread may still be in a call at exit.
const std::vector<cpu::CpuBackend>& usable_backends() {
  static const auto* const backends = [] {
    auto* const made = new std::vector<cpu::CpuBackend>;
    for (const cpu::Kernels* kernels : cpu::usable_kernels()) made->emplace_back(*kernels);
    return made;
  }();
  return *backends;
}

std::atomic<std::size_t> chosen = 0;

}  // namespace

const Backend& cpu_backend() {
  return usable_backends()[chosen];
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto& backend : usable_backends()) names.emplace_back(backend.kernels.instruction_set);
  return names;
}

std::string instruction_set() {
  return cpu::kernels().instruction_set;
}

void set_instruction_set(std::string_view name) {
  std::string choices;
  for (std::size_t number = 0; number < usable_backends().size(); ++number) {
    const char* const own = usable_backends()[number].kernels.instruction_set;
    if (name.empty() || name == own) {
      chosen = number;
      return;
    }
    choices.append(choices.empty() ? "" : ", ").append(own);
  }
  fail("instruction set '", name, "' is not available here; use one of ", choices);
}

namespace cpu {

const Kernels& kernels() {
  return usable_backends()[chosen].kernels;
}

std::shared_ptr<void> CpuBackend::allocate(Index bytes) const {
  if (bytes == 0 || bytes > host_memory_bytes()) return nullptr;
  return {os::allocate(bytes), os::deallocate};
}

void CpuBackend::check_reachable(const void* address, Stream /*stream*/,
                                 std::string_view name) const {
  if (const std::optional<int> gpu = gpu_holding(address)) {
    fail(name, " is in the memory of cuda:", *gpu, ", but its view says cpu; give the view ",
         "Device::cuda(", *gpu, ") as its device");
  }
}

void CpuBackend::copy(const CopyPass& pass, Stream /*stream*/) const {
  const Dim run = pass.elements.innermost();
  visit_real(pass.dtype, [&](auto element) {
    using Bits = BitsOf<decltype(element)>;
    parallel_for(pass.elements.elements(), 1, [&](Index next, Index end) {
      while (next < end) {
        const Index count = std::min(end - next, run.extent - next % run.extent);
        const Offsets start = pass.elements.offsets(next);
        char* const to = pass.out + start.out;
        if (pass.has_plain_runs()) {
          std::memcpy(to, pass.in + start.in, count * sizeof(Bits));
        } else {
          for (Index at = 0; at < count; ++at) {
            store(to + at * run.out_stride, pass.read<Bits>(start.in + at * run.in_stride));
          }
        }
        next += count;
      }
    });
  });
}

}  // namespace cpu
}  // namespace gridlerp
