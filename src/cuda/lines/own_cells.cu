// Means over cells, from whole lines that are staged with their edges.
#include "cuda/lines/own_staging.cuh"
#include "lines/cells.hpp"

namespace gridlerp::cuda::own {
namespace {

template <class Work, class Key>
class CellBlock : StagedTile<Work, Key> {
  using Base = StagedTile<Work, Key>;

 public:
  using Base::Base;

  __device__ __forceinline__ void run() {
    if (groups_ <= 0) return;
    this->describe_groups();
    __syncthreads();
    staged_ = static_cast<int>(pass_.rule.length);
    this->stage_samples();
    staged_ = static_cast<int>(pass_.node_count);
    this->stage_rest();
    // A run of outputs shares one search, but its stores stay together only across lines.
    const Lanes& lanes = tiles_.output_lanes;
    const int run = lanes.shift == 0 ? 1 : (outputs_ - 1) / lanes.count + 1;
#pragma unroll 1
    for (int number = tiles_.group_lanes.of(thread_); number < groups_;
         number += tiles_.group_lanes.count) {
#pragma unroll 1
      for (int member = tiles_.member_lanes.of(thread_); member < members_;
           member += tiles_.member_lanes.count) {
        const lines::LineOffsets line = this->line_of(number).moved(this->member_step(), member);
        const lines::StagedCells<Work, Key> cells = cells_of(number, member);
        const auto point = [&](Index at) {
          Key key[1] = {};
          this->load_keys(pass_.points.dtype, pass_.at + line.at + at * pass_.points.stride, 0, 0,
                          1, key);
          return key[0];
        };
        const Index first = this->first_output();
#pragma unroll 1
        for (int output = lanes.of(thread_) * run; output < outputs_; output += lanes.count * run)
          lines::walk_cells<Work, Key>(pass_, line, first + output,
                                       first + min(output + run, outputs_), cells, point);
      }
    }
  }

 private:
  using Base::pass_, Base::tiles_, Base::thread_, Base::groups_, Base::members_, Base::outputs_,
      Base::staged_, Base::shared_, Base::group_at;

  __device__ __forceinline__ lines::StagedCells<Work, Key> cells_of(int number, int member) const {
    const Rows& edges = tiles_.nodes;
    const Rows& samples = tiles_.samples;
    lines::Ends<Key> ends = group_at(number).ends;
    ends.is_valid &= group_at(edges.row_step == 0 ? 0 : number).is_disordered == 0;
    return {shared_ + edges.start + number * edges.row_step,
            shared_ + samples.start + (number * tiles_.members + member) * samples.row_step,
            edges.step,
            samples.step,
            staged_,
            ends};
  }
};

template <class Work, class Key>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, 3))
    cell_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass,
                const GRIDLERP_GRID_CONSTANT Tiles tiles) {
  extern __shared__ __align__(16) char own_shared[];
  CellBlock<Work, Key>(pass, tiles, own_shared).run();
}

}  // namespace

void read_staged_cells(const LinePass& pass, const Hardware& gpu, Stream stream) {
  lines::visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
    launch_on_tiles(listed<cell_kernel<Work, Wide>, Engine::lines>(), pass,
                    plan_tiles(pass, gpu, 1, true), stream);
  });
}

}  // namespace gridlerp::cuda::own
