// Lines with a map each.
#include "cuda/lines/own_block.cuh"

namespace gridlerp::cuda::own {

void read_maps(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  const int taps = pass.rule.basis.taps;
  const auto launch_kernel =
      pass.sums_in_double
          ? (taps == 2   ? launch_tiles<double, void, 2, 2, 4, 4>
             : taps == 4 ? launch_tiles<double, void, 4, 4, 2, 4>
                         : launch_tiles<double, void, 6, lines::spline_taps<double, 3>, 1, 2>)
          : (taps == 2   ? launch_tiles<float, void, 2, 2, 4, 4>
             : taps == 4 ? launch_tiles<float, void, 4, 4, 4, 4>
                         : launch_tiles<float, void, 6, lines::spline_taps<float, 3>, 1, 4>);
  launch_kernel(pass, gpu, stages, stream);
}

}  // namespace gridlerp::cuda::own
