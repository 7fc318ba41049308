// Lanczos in an affine map of an image. A block stages its box, since so many loads a point would
// otherwise be limited by the cache.
#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {
namespace {

__global__ void __launch_bounds__(tuning::points::threads, tuning::points::lanczos_blocks)
    box_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
               const GRIDLERP_GRID_CONSTANT PointTiling tiling) {
  const Share<FixedPoints<2>> share(pass, tiling, threadIdx.x);
  unsigned unmade = ~0U;
  if (Box<2> box;
      box.stage(pass, tiling, share.in, share.source.bounds(tiling, share.own), box_memory()) &&
      box.has_all) {
    unmade = with_radius(pass.lattice.values.radius, [&](auto radius) {
      return read_points<Edges::usual, 1>(
          pass, tiling, share.source, share.own.count, 1, share.out,
          Weigh<bases::FittedLanczos<decltype(radius)::value>>(),
          BoxReader<float, 2>(box_memory(), box.origin(tiling), box.strides), AnySink());
    });
  } else if (share.own.count == tiling.points && share.source.is_all_fill(tiling)) {
    return fill_points(pass, tiling, 1, share.out);
  }
  if (unmade != 0) redo_points(pass, tiling, unmade);
}

}  // namespace

PointKernel lanczos_box_kernel() {
  return listed<box_kernel, Engine::points>();
}

}  // namespace gridlerp::cuda
