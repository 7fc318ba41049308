// Lines that are searched for each point.
#include "cuda/lines/own_block.cuh"

namespace gridlerp::cuda::own {

void read_nodes(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  const bool is_whole = pass.placing.keys == lines::Keys::whole;
  const auto launch_kernel = pass.sums_in_double
                                 ? (is_whole ? launch_tiles<double, std::int64_t, 2, 2, 2, 4>
                                             : launch_tiles<double, double, 2, 2, 2, 4>)
                             : has_float_keys(pass) ? launch_tiles<float, float, 2, 2, 4, 4>
                             : is_whole             ? launch_tiles<float, std::int64_t, 2, 2, 2, 4>
                                                    : launch_tiles<float, double, 2, 2, 2, 4>;
  launch_kernel(pass, gpu, stages, stream);
}

}  // namespace gridlerp::cuda::own
