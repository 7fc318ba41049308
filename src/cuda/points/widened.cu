// Antialiased affine maps.
#include "cuda/points/blocks.cuh"
#include "cuda/points/kernels.hpp"
#include "points/widened.hpp"

namespace gridlerp::cuda {
namespace {

/// A thread keeps its point's weights over so many channels.
constexpr Index channels_a_thread = 4;

__global__ void __launch_bounds__(PointBlocks::threads)
    widened_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass, const PointBlocks blocks,
                   Index runs) {
  Place place = blocks.first();
  if (!blocks.has_this_block() || !exists(pass, place)) return;
  const Index repeat = place[0] / pass.points[0];
  place[0] -= repeat * pass.points[0];
  const Index channel = repeat % runs * channels_a_thread;
  WidenedPoint point(pass, place, repeat / runs);
  point.write(
      point.write_inside({channel, min(channel + channels_a_thread, pass.channels_an_item)}));
}

}  // namespace

void run_widened(const PointPass& pass, Stream stream) {
  const Index runs = divide_up(pass.channels_an_item, channels_a_thread);
  const PointBlocks blocks(pass.points, tuning::points::widened_shift, 1, runs * pass.items.count);
  launch(listed<widened_kernel, Engine::points>(), blocks.grid(), PointBlocks::threads, 0, stream,
         pass, blocks, runs);
}

}  // namespace gridlerp::cuda
