#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {

PointKernel float_coordinates_kernel(int rank, int taps) {
  PointKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    if constexpr (Rank <= 3) kernel = kernel_for<Taps, StoredPoints<Rank>>();
  });
  return kernel;
}

PointKernel nearest_kernel(bool is_fixed, int rank) {
  const auto with_rank = [&]<int Rank>() {
    return is_fixed ? kernel_for<2, FixedPoints<Rank>, Promise::picks>()
                    : kernel_for<2, StoredPoints<Rank>, Promise::picks>();
  };
  return rank == 2 ? with_rank.template operator()<2>() : with_rank.template operator()<3>();
}

}  // namespace gridlerp::cuda
