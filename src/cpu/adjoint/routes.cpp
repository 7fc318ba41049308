#include "cpu/cpu_backend.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cpu {

void CpuBackend::run(const AdjointPass&, Stream) const {
  fail("no adjoint");
}
void CpuBackend::run(const ReducePass&, Stream) const {
  fail("no adjoint");
}

}  // namespace gridlerp::cpu
