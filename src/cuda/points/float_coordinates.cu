#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {

PointKernel float_coordinates_kernel(int rank, int taps) {
  PointKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    if constexpr (Rank <= 3) kernel = kernel_for<Taps, StoredPoints<Rank>>();
  });
  return kernel;
}

PointKernel nearest_kernel(From from, int rank) {
  PointKernel kernel = nullptr;
  const auto choose = [&]<class Source>() { kernel = kernel_for<2, Source, Promise::picks>(); };
  const auto with_rank = [&]<int Rank>() {
    from == From::floats ? choose.template operator()<StoredPoints<Rank>>()
                         : with_map<Rank>(from, choose);
  };
  rank == 2 ? with_rank.template operator()<2>() : with_rank.template operator()<3>();
  return kernel;
}

}  // namespace gridlerp::cuda
