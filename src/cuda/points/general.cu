// The general path, which every point kernel calls. It is held to the fewest registers that any
// has.
#include "cuda/points/kernels.hpp"
#include "cuda/points/loop.cuh"
#include "points/general.hpp"

namespace gridlerp::cuda {

__device__ __noinline__ void write_point(const PointPass& pass, Place place, Range channels) {
  for (Index channel = channels.begin; channel < channels.end; ++channel)
    write_any_point(pass, place, channel);
}

__device__ __noinline__ void redo_points(const PointPass& pass, const PointTiling& tiling,
                                         unsigned unmade) {
  const ThreadPoints own(tiling, threadIdx.x, tiling.lane_shift);
  for (; unmade != 0 && __ffs(unmade) <= own.count; unmade &= unmade - 1) {
    for (int channel = own.channel; channel < own.end_channel;
         channel += tiling.group << tiling.lane_shift) {
      const Index first = own.plane * tiling.channels.extent + channel;
      write_point(pass, own.at(tiling, __ffs(unmade) - 1), {first, first + tiling.group});
    }
  }
}

namespace {

constexpr int threads = tuning::points::threads;

__global__ void general_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass, Index count) {
  Index item = block_down() * threads + threadIdx.x;
  if (item >= count) return;
  Place place;
  for (int axis = 2; axis >= 0; item /= pass.points[axis--]) place[axis] = item % pass.points[axis];
  write_point(pass, place, {item, item + 1});
}

}  // namespace

void run_general(const PointPass& pass, Stream stream) {
  const Index count = pass.count() * pass.channels_an_item * pass.items.count;
  launch(listed<general_kernel, Engine::points>(), folded_grid(1, divide_up(count, threads)),
         threads, 0, stream, pass, count);
}

}  // namespace gridlerp::cuda
