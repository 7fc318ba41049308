#include "cuda/points/tiles.cuh"

namespace gridlerp::cuda {

TileKernel slopes_kernel(int rank, int taps, bool in_double) {
  return tile_kernel_of<true>(rank, taps, in_double);
}

}  // namespace gridlerp::cuda
