#include "cuda/cuda_backend.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cuda {

void CudaBackend::run(const AdjointPass&, Stream) const {
  fail("no adjoint");
}
void CudaBackend::run(const ReducePass&, Stream) const {
  fail("no adjoint");
}

}  // namespace gridlerp::cuda
