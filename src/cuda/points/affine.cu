#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {

PointKernel affine_kernel(From from, int rank, int taps) {
  PointKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    with_map<Rank>(from, [&]<class Source>() { kernel = kernel_for<Taps, Source>(); });
  });
  return kernel;
}

PointKernel pixel_kernel(From from, int taps) {
  const auto with_taps = [&]<class Source>() {
    return taps == 2 ? kernel_for<2, Source, Promise::pixels>()
                     : kernel_for<4, Source, Promise::pixels>();
  };
  return from == From::map ? with_taps.template operator()<FixedPoints<2>>()
                           : with_taps.template operator()<StoredPoints<2>>();
}

}  // namespace gridlerp::cuda
