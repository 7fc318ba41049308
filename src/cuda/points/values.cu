#include "cuda/points/tiles.cuh"

namespace gridlerp::cuda {

TileKernel values_kernel(int rank, int taps, bool in_double) {
  return tile_kernel_of<false>(rank, taps, in_double);
}

}  // namespace gridlerp::cuda
