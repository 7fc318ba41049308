// `label` at any points, in the tiles' way.
#include "cuda/points/tiles.cuh"
#include "points/votes.hpp"

namespace gridlerp::cuda {
namespace {

template <int Rank>
class VoteTile : public Tile<float, Rank, false, 1> {
  using Base = Tile<float, Rank, false, 1>;
  using Base::pass_;
  using Base::plan_;

 public:
  using Base::Base;

  /// Makes the elements whose windows are plain cells or the fill value, and lists the others.
  template <class Bits>
  __device__ __forceinline__ void make_cells() const {
    const votes::Keys keys(pass_.in_type, pass_.nodata);
#pragma unroll 1
    for (unsigned number = threadIdx.x; number < plan_.tile_points * plan_.lane_count;
         number += Base::threads) {
      const auto element = this->element_of(number);
      PointWindows<float, Rank, 2> windows;
      const bool is_inside = windows.start(plan_.axes, element.spots);
      if (!is_inside && windows.is_absent()) continue;
      float weights[Rank][2];
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis)
        bases::Linear::weigh<float>({}, {0, windows.spots[axis].fraction()}, false, weights[axis]);
      const Way way = is_inside ? Way::interior : settle(windows, weights);
      unsigned unmade = way == Way::general ? (1U << this->turns_) - 1 : 0;
      if (way == Way::interior) unmade = vote<Bits>(keys, element, windows, weights);
      if (way == Way::fill) this->template fill<false, true>(element);
      if (unmade != 0) {
        this->leftovers()[atomicAdd(&Base::memory().leftovers, 1)] =
            same_bits<Leftover>(number | unmade << 24U);
      }
    }
  }

 private:
  __device__ __forceinline__ Way settle(PointWindows<float, Rank, 2>& windows,
                                        float (&weights)[Rank][2]) const {
    if (windows.is_clearly_fill(plan_.axes)) return Way::fill;
    Way way = Way::interior;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      int& start = windows.along[axis].start;
      if (plan_.axes[axis].holds(start)) continue;
      way = std::max(way, plan_.axes[axis].template settle<false>(windows.spots[axis].fraction(),
                                                                  false, start, weights[axis]));
    }
    return way;
  }

  /// Returns the turns that it has not made.
  template <class Bits>
  __device__ __forceinline__ unsigned vote(const votes::Keys& keys,
                                           const typename Base::Element& element,
                                           const PointWindows<float, Rank, 2>& windows,
                                           const float (&weights)[Rank][2]) const {
    const char* in = element.in;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      in += Index{windows.along[axis].start} * plan_.axes[axis].stride;
    char* out = element.out;
    unsigned unmade = 0;
#pragma unroll 1
    for (int turn = 0; turn < this->turns_;
         ++turn, in += plan_.channels.in_stride, out += plan_.channels.out_stride) {
      votes::WordFor<Bits> bits[1 << Rank];
      votes::WordFor<Bits> differs = 0;
#pragma unroll
      for (int corner = 0; corner < 1 << Rank; ++corner) {
        const char* from = in;
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis)
          from += (corner >> (Rank - 1 - axis) & 1) != 0 ? plan_.axes[axis].stride : 0;
        bits[corner] = __ldg(reinterpret_cast<const Bits*>(from));
        differs |= bits[corner] ^ bits[0];
      }
      keys.convert(bits);
      auto label = keys.label_of(bits[0]);
      bool is_sure = true;
      if (differs != 0) {
        int counts[1 << Rank];
        votes::count_corners(weights, counts);
        is_sure = votes::elect_in_cell(keys, bits, counts, label);
      }
      // The general path knows which fill value a NaN becomes in an integer.
      if (!is_sure || (pass_.fill_count != 0 && pass_.in_type != pass_.out_type)) {
        unmade |= 1U << turn;
      } else {
        votes::write_label<Bits>(pass_, pass_.nodata, pass_.fill, label, out);
      }
    }
    return unmade;
  }
};

template <int Rank>
__global__ void __launch_bounds__(tuning::points::threads,
                                  blocks_that_fit(tuning::points::threads, 4))
    vote_tile_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
                     const GRIDLERP_GRID_CONSTANT TilePlan plan) {
  VoteTile<Rank> tile(pass, plan);
  votes::visit_bits(size_of(pass.in_type),
                    [&](auto bits) { tile.template make_cells<decltype(bits)>(); });
  __syncthreads();
  tile.make_unmade();
}

}  // namespace

TileKernel votes_kernel(int rank) {
  if (rank == 1) return listed<vote_tile_kernel<1>, Engine::points>();
  return rank == 2 ? listed<vote_tile_kernel<2>, Engine::points>()
                   : listed<vote_tile_kernel<3>, Engine::points>();
}

}  // namespace gridlerp::cuda
