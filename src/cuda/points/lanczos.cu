#include "cuda/points/tiles.cuh"

namespace gridlerp::cuda {

TileKernel lanczos_kernel(int rank) {
  if (rank == 1) return tile_kernel_for<float, 1, 0>();
  return rank == 2 ? tile_kernel_for<float, 2, 0>() : tile_kernel_for<float, 3, 0>();
}

}  // namespace gridlerp::cuda
