// Lines that are searched for each point.
#include "cuda/lines/own_block.cuh"

namespace gridlerp::cuda::own {

void read_nodes(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  lines::visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    if constexpr (sizeof(Key) == 4) { if (std::getenv("GL_ALT")) return launch_tiles<Work, Key, 2, 2, 4, 4>(pass, gpu, stages, stream); } // KNOB
    launch_tiles<Work, Key, 2, 2, 2, sizeof(Key) == sizeof(float) ? 5 : 4>(pass, gpu, stages, stream);
  });
}

}  // namespace gridlerp::cuda::own
