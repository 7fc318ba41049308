// The general path, which every point kernel calls. It is held to the fewest registers that any
// has.
#include "cuda/points/kernels.hpp"
#include "cuda/points/sharing.cuh"
#include "points/general.hpp"

namespace gridlerp::cuda {

__device__ __noinline__ void write_point(const PointPass& pass, Place place, Range channels) {
  for (Index channel = channels.begin; channel < channels.end; ++channel)
    write_any_point(pass, place, channel);
}

__device__ __noinline__ void redo_points(const PointPass& pass, const Sharing& sharing,
                                         unsigned unmade) {
  const ThreadPoints own(sharing, threadIdx.x);
  const Index first =
      own.item * pass.channels_an_item + own.plane * sharing.channels.extent + own.channel;
  for (; unmade != 0 && __ffs(unmade) <= own.count; unmade &= unmade - 1)
    write_point(pass, own.at(sharing, __ffs(unmade) - 1), {first, first + own.channels});
}

__device__ __noinline__ double find_position(const PointPass& pass, int axis, Place place,
                                             Index item) {
  return pass.position(axis, place, item);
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
