// Lanczos in an image. A block stages its box, since so many loads a point would
// otherwise be limited by the cache.
#include "cuda/points/kernel.cuh"
#include "cuda/points/lanczos.cuh"

namespace gridlerp::cuda {
namespace {

/// For the points that the box does not serve.
__device__ __noinline__ void write_lanczos(const PointPass& pass, Place place, Range channels) {
  const bool is_made = with_radius(pass.lattice.values.radius, [&](auto radius) {
    return try_lanczos<decltype(radius)::value>(pass, place, channels);
  });
  if (!is_made) write_point(pass, place, channels);
}

template <class Source>
__global__ void __launch_bounds__(tuning::points::threads, tuning::points::lanczos_blocks)
    box_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
               const GRIDLERP_GRID_CONSTANT PointTiling tiling) {
  const Share<Source> share(pass, tiling, threadIdx.x);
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
  if (unmade == 0) return;
  const ThreadPoints own(tiling, threadIdx.x);
  const Index channel = own.plane * tiling.channels.extent + own.channel;
  for (; unmade != 0 && __ffs(unmade) <= own.count; unmade &= unmade - 1)
    write_lanczos(pass, own.at(tiling, __ffs(unmade) - 1), {channel, channel + 1});
}

}  // namespace

PointKernel lanczos_box_kernel(From from) {
  return from == From::map ? listed<box_kernel<FixedPoints<2>>, Engine::points>()
                           : listed<box_kernel<StoredPoints<2>>, Engine::points>();
}

}  // namespace gridlerp::cuda
