#include "cuda/launch.cuh"
#include "cuda/runtime.hpp"
#include "plan/repair_tile.hpp"

namespace gridlerp::cuda {
namespace {

constexpr int threads = tuning::repair::threads;
constexpr int warps = threads / warp;

/// Each warp looks at one tile, and the whole block then repairs those that need it.
__global__ void __launch_bounds__(threads, tuning::repair::blocks)
    repair_kernel(const GRIDLERP_GRID_CONSTANT plan::RepairPass pass, Index tiles) {
  __shared__ bool has_any[warps];
  __shared__ bool has_all[warps];
  const Index first = block_down() * warps;
  const unsigned own = threadIdx.x / warp;
  plan::Census found;
  if (first + own < tiles)
    found = plan::RepairTile(pass, first + own).census(threadIdx.x % warp, warp);
  found = {__any_sync(~0U, found.any) != 0, __all_sync(~0U, found.all) != 0};
  if (threadIdx.x % warp == 0) {
    has_any[own] = found.any;
    has_all[own] = found.all;
  }
  __syncthreads();
#pragma unroll 1
  for (int number = 0; number < warps; ++number) {
    if (!has_any[number]) continue;
    const plan::RepairTile tile(pass, first + number);
#pragma unroll 1
    for (int output = threadIdx.x, outputs = tile.outputs(); output < outputs; output += threads)
      tile.repair(output, has_all[number]);
  }
}

}  // namespace

void repair(const plan::RepairPass& pass, int device, Stream stream) {
  const DeviceScope scope(device);
  const Index tiles = pass.lines.elements() * pass.tiles_a_line();
  launch(repair_kernel, folded_grid(1, divide_up(tiles, warps)), threads, 0, stream, pass, tiles);
}

void load_repair(int device) {
  const DeviceScope scope(device);
  const OutsideCapture outside_capture;
  preload(repair_kernel);
}

}  // namespace gridlerp::cuda
