#include "cuda/points/tiles.cuh"

namespace gridlerp::cuda {

TileKernel quads_kernel(int rank, int taps) {
  TileKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    if constexpr (Rank <= 3) kernel = tile_kernel_for<float, Rank, Taps, false, 4>();
  });
  return kernel;
}

}  // namespace gridlerp::cuda
