// Windows of six taps, and those of four over more than three axes.
#include "cuda/points/tiles.cuh"

namespace gridlerp::cuda {

TileKernel many_taps_kernel(int rank, bool has_slopes, bool in_double) {
  TileKernel kernel = nullptr;
  with_rank_and_taps(rank, 2, [&]<int Rank, int /*Taps*/>() {
    constexpr int taps = Rank <= 3 ? 6 : 4;
    if (has_slopes) {
      kernel = in_double ? tile_kernel_for<double, Rank, taps, true>()
                         : tile_kernel_for<float, Rank, taps, true>();
    } else {
      kernel =
          in_double ? tile_kernel_for<double, Rank, taps>() : tile_kernel_for<float, Rank, taps>();
    }
  });
  return kernel;
}

}  // namespace gridlerp::cuda
