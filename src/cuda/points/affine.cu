#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {

PointKernel affine_kernel(int rank, int taps) {
  PointKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    if constexpr (Rank == 2 || Rank == 3) kernel = kernel_for<Taps, FixedPoints<Rank>>();
  });
  return kernel;
}

PointKernel pixel_kernel(bool is_fixed, int taps) {
  const auto with_taps = [&]<class Source>() {
    return taps == 2 ? kernel_for<2, Source, Promise::pixels>()
                     : kernel_for<4, Source, Promise::pixels>();
  };
  return is_fixed ? with_taps.template operator()<FixedPoints<2>>()
                  : with_taps.template operator()<StoredPoints<2>>();
}

}  // namespace gridlerp::cuda
