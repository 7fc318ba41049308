#include "cpu/cpu_backend.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cpu {

void CpuBackend::run(const LinePass& /*pass*/, Stream /*stream*/) const {
  fail("the call has no route");
}

void CpuBackend::run(const SumPass& /*pass*/, Stream /*stream*/) const {
  fail("the call has no route");
}

}  // namespace gridlerp::cpu
