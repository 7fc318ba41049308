// The main job from memory that you allocated with CUDA: uint16 lines, resampled to float32.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <gridlerp/gridlerp.hpp>

namespace gl = gridlerp;

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

}  // namespace

int main() try {
  if (!gl::first_usable_device().is_cuda()) {
    std::puts("skipped: there is no usable GPU");
    return 77;
  }
  const std::size_t lines = 1024;
  const std::size_t length = 2048;
  // Each line is a ramp, which every method keeps straight.
  std::vector<std::uint16_t> recorded(lines * length);
  for (std::size_t at = 0; at < recorded.size(); ++at) recorded[at] = at / length + at % length;
  const std::vector<double> positions = gl::polynomial_positions({2, 1900, 140}, length);
  std::vector<float> result(lines * length);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));

  std::uint16_t* raw = nullptr;
  float* even = nullptr;
  check(cudaMalloc(&raw, lines * length * sizeof *raw));
  check(cudaMalloc(&even, lines * length * sizeof *even));
  check(cudaMemcpy(raw, recorded.data(), lines * length * sizeof *raw, cudaMemcpyHostToDevice));

  const gl::Device gpu = gl::Device::cuda();
  const gl::Resampler plan(positions, length, {.method = gl::Method::cubic});
  plan({raw, {lines, length}, gpu}, gl::View(even, {lines, length}, gpu), {.stream = stream});
  check(cudaStreamSynchronize(stream));

  check(cudaMemcpy(result.data(), even, lines * length * sizeof *even, cudaMemcpyDeviceToHost));
  check(cudaFree(raw));
  check(cudaFree(even));
  check(cudaStreamDestroy(stream));
  std::size_t wrong = 0;
  for (std::size_t at = 0; at < result.size(); ++at) {
    const std::size_t line = at / length;
    const double expected = static_cast<double>(line) + positions[at % length];
    if (!(std::fabs(result[at] - expected) <= 2e-6 * expected)) ++wrong;
  }
  std::printf("%zu of %zu values are wrong\n", wrong, result.size());
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
