#include "cuda/cuda_backend.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cuda {

void CudaBackend::prepare_lines() const {
  load_kernels(Engine::lines, device_);
}

void CudaBackend::run(const LinePass& /*pass*/, Stream /*stream*/) const {
  fail("the call has no route");
}

void CudaBackend::run(const SumPass& /*pass*/, Stream /*stream*/) const {
  fail("the call has no route");
}

}  // namespace gridlerp::cuda
