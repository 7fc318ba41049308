// The passes over lines that stage nothing: order, means over cells, and sums.
#include "cuda/common/launch.cuh"
#include "cuda/lines/own_tiles.hpp"
#include "lines/cells.hpp"

namespace gridlerp::cuda::own {
namespace {

/// Gives each thread a run of one line's items. Neighbours take what lies side by side.
struct Runs {
  Index lines;
  Index items;
  int length;
  bool lie_across;
  /// 2^this threads of a block lie along the nearer of the two.
  int near_shift;

  Runs(Index line_count, Index item_count, int run_length, bool across)
      : lines(line_count),
        items(item_count),
        length(run_length),
        lie_across(across),
        near_shift(std::min(ceil_log2(across ? lines : divide_up(items, length)), across ? 6 : 8)) {
  }

  dim3 grid() const {
    const Index runs = divide_up(items, length);
    return folded_grid(divide_up(lie_across ? lines : runs, 1 << near_shift),
                       divide_up(lie_across ? runs : lines, threads >> near_shift));
  }

  /// Returns false if the thread has none.
  __device__ __forceinline__ bool find(Index& line, Index& run) const {
    const Index near = (Index{blockIdx.x} << near_shift) + (threadIdx.x & ((1 << near_shift) - 1));
    const Index far = block_down() * (threads >> near_shift) + (threadIdx.x >> near_shift);
    line = lie_across ? near : far;
    run = lie_across ? far : near;
    return line < lines && run * length < items;
  }
};

constexpr int checked_together = 8;

template <class Key>
__global__ void __launch_bounds__(threads)
    order_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass, Runs runs) {
  Index number = 0;
  Index run = 0;
  if (!runs.find(number, run)) return;
  const lines::LineOffsets line = pass.line_at(number);
  const Index last = pass.node_count - 1;
  const Key first_node = pass.node<Key>(line, 0);
  const Key last_node = pass.node<Key>(line, last);
  Key nodes[checked_together + 1] = {};
  lines::visit_keyed<Key>(pass.node_elements.dtype, [&]<class T>(T /*node*/) {
#pragma unroll
    for (int k = 0; k <= checked_together; ++k) {
      const Index at = min(run * checked_together + k, last);
      nodes[k] = lines::key_of<Key>(
          load<T>(pass.nodes + line.nodes + at * pass.node_elements.stride), pass.placing.bias);
    }
  });
  bool is_ordered =
      run != 0 || lines::Ends<Key>(first_node, last_node, last + 1, pass.placing).is_valid;
#pragma unroll
  for (int k = 0; k < checked_together; ++k) {
    is_ordered &= run * checked_together + k >= last ||
                  lines::is_in_order(nodes[k], nodes[k + 1], last_node < first_node);
  }
  if (!is_ordered) pass.node_faults[line.node_number] = 1;
}

template <class Work, class Key>
__global__ void __launch_bounds__(threads, 3)
    cells_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass, Runs runs) {
  Index number = 0;
  Index run = 0;
  if (!runs.find(number, run)) return;
  const lines::LineOffsets line = pass.line_at(number);
  lines::walk_cells<Work, Key>(
      pass, line, run * runs.length, min((run + 1) * runs.length, runs.items),
      lines::StoredCells<Work, Key>{pass, line},
      [&](Index at) { return pass.points.key<Key>(pass.at + line.at, at, pass.placing.bias); });
}

__global__ void __launch_bounds__(threads)
    sum_kernel(const GRIDLERP_GRID_CONSTANT SumPass pass, Runs runs) {
  constexpr int together = 8;
  Index block = 0;
  Index sample = 0;
  if (!runs.find(block, sample)) return;
  const lines::Samples& samples = pass.samples;
  const Index word = sample * samples.decoder.step + samples.decoder.offset;
  const Index end = min((block + 1) * SumPass::block, pass.line_count);
  double sum = 0;
#pragma unroll 1
  for (Index line = block * SumPass::block; line < end; line += together) {
    const char* starts[together];
#pragma unroll
    for (int k = 0; k < together; ++k)
      starts[k] = pass.in + pass.axes.offsets(min(line + k, end - 1)).in;
    double values[together] = {};
    samples.visit<double>([&]<class In>(In /*in*/) {
#pragma unroll
      for (int k = 0; k < together; ++k)
        values[k] = samples.decoder.read<double, In>(starts[k], word, samples.stride, false);
    });
#pragma unroll
    for (int k = 0; k < together; ++k) sum += line + k < end ? values[k] : 0;
  }
  pass.store_sum(block, sample, sum);
}

}  // namespace

void check_order(const LinePass& pass, Stream stream) {
  check(cudaMemsetAsync(pass.node_faults, 0, pass.line_count(), stream), "clearing memory");
  const auto& [extent, step] = pass.axes[pass.rank - 1];
  const Runs runs(pass.line_count(), std::max<Index>(pass.node_count - 1, 1), checked_together,
                  lie_across(step.nodes, pass.node_elements.stride, extent));
  launch(pass.placing.keys == lines::Keys::whole
             ? listed<order_kernel<std::int64_t>, Engine::lines>()
             : listed<order_kernel<double>, Engine::lines>(),
         runs.grid(), threads, 0, stream, pass, runs);
}

void read_cells(const LinePass& pass, Stream stream) {
  const bool gathers = pass.task == lines::Task::gather_masses;
  const Index items =
      gathers ? lines::masses_at(pass.mass_levels, pass.node_count - 1) : pass.outputs;
  const auto& [extent, step] = pass.axes[pass.rank - 1];
  const bool is_across = lie_across(step.in, pass.samples.stride, extent);
  // A run shares one search, but must leave threads enough to fill the card.
  const Index length =
      gathers ? 1 : std::clamp<Index>(pass.line_count() * items >> 19, 1, is_across ? 16 : 4);
  const Runs runs(pass.line_count(), items, static_cast<int>(length), is_across);
  lines::visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
    launch(listed<cells_kernel<Work, Wide>, Engine::lines>(), runs.grid(), threads, 0, stream, pass,
           runs);
  });
}

void add_up_lines(const SumPass& pass, Stream stream) {
  const Runs runs(divide_up(pass.line_count, SumPass::block), pass.length, 1, false);
  launch(listed<sum_kernel, Engine::lines>(), runs.grid(), threads, 0, stream, pass, runs);
}

}  // namespace gridlerp::cuda::own
