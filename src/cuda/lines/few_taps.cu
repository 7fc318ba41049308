// The main kernel. A block stages one tile of a few lines, sums it and ends: brief blocks keep the
// card's reads and writes in address order, which is worth more than any prefetching.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/staging.cuh"
#include "cuda/common/store.cuh"

namespace gridlerp::cuda {
namespace {

template <class Work, class In, int Slots>
__global__ void __launch_bounds__(tuning::few_taps::threads,
                                  blocks_that_fit(tuning::few_taps::threads,
                                                  tuning::few_taps::blocks(Slots, sizeof(Work))))
    few_taps_kernel(const AxisPass pass, const TableView<Work> table, const Tiling tiling,
                    const LineShare share) {
  constexpr int outputs = tuning::few_taps::outputs(Slots, sizeof(Work));
  extern __shared__ StagedLine lines[];
  char* const staged = reinterpret_cast<char*>(lines + share.lines);

  const Index first_line = block_down() * share.lines;
  const int line_count = static_cast<int>(min(Index{share.lines}, share.total_lines - first_line));
  const Tile tile = tiling.tiles[blockIdx.x];
  stage_lines<BitsOf<In>>(pass, table.length, tile, share, first_line, line_count, lines, staged);

  const int columns = 1 << share.column_shift;
  const int column = threadIdx.x & (columns - 1);
  const int count = (tile.windows - column + columns - 1) >> share.column_shift;
  Work weights[outputs][Slots];
  Work fill_terms[outputs];
  int starts[outputs];
#pragma unroll
  for (int k = 0; k < outputs; ++k) {
    const Index output = tile.first_window + min(column + k * columns, tile.windows - 1);
    starts[k] = tiling.starts[output] * static_cast<int>(sizeof(In));
    fill_terms[k] = table.fill_term(output, pass.fill);
#pragma unroll
    for (int slot = 0; slot < Slots; ++slot) {
      weights[k][slot] = slot < table.taps ? table.weights[slot * table.outputs + output] : 0;
    }
  }
  const Index out_offset = (tile.first_window + column) * pass.out_stride;
  const Index out_step = columns * pass.out_stride;
  wait_for_chunks();
  __syncthreads();
  if (count <= 0) return;

#pragma unroll 1
  for (int index = threadIdx.x >> share.column_shift; index < line_count;
       index += tuning::few_taps::threads >> share.column_shift) {
    const StagedLine line = lines[index];
    Work sums[outputs];
    visit_shared<In>(pass.in_type, [&]<class Own>(Own /*in*/) {
#pragma unroll
      for (int k = 0; k < outputs; ++k) {
        const Own* const samples = reinterpret_cast<const Own*>(staged + line.start + starts[k]);
        Work sum = 0;
#pragma unroll
        for (int slot = 0; slot < Slots; ++slot) {
          const Work sample = widen_staged<Work>(samples[slot]);
          sum = std::is_integral_v<In> ? add_finite_tap(sum, weights[k][slot], sample)
                                       : add_tap(sum, weights[k][slot], sample);
        }
        sums[k] = sum + fill_terms[k];
      }
    });
    store_sums(pass.out_type, pass.fill, sums, count, line.out + out_offset, out_step);
  }
}

template <class Work>
auto few_taps_kernel_for(DType dtype, int slots) {
  decltype(&few_taps_kernel<Work, float, 2>) kernel = nullptr;
  visit_served_by<Work>(dtype, [&](auto in) {
    using In = SharedAs<decltype(in)>;
    switch (slots) {
      case 2: kernel = listed<few_taps_kernel<Work, In, 2>>(); break;
      case 4: kernel = listed<few_taps_kernel<Work, In, 4>>(); break;
      case 8: kernel = listed<few_taps_kernel<Work, In, 8>>(); break;
      default: kernel = listed<few_taps_kernel<Work, In, tuning::few_taps::most_taps>>();
    }
  });
  return kernel;
}

template <class Work>
Launch::Run plan_in(const AxisPass& pass, const DeviceTable<Work>& table, const Hardware& gpu) {
  namespace tuned = tuning::few_taps;
  const Tiling& tiling = table.staged;
  if (tiling.tile_count == 0) return {};
  const Index in_bytes = size_of(pass.in_type);
  // Slots past the taps read on beyond the tile, with no weight.
  const int pitch = staged_pitch(tiling.most_samples + tiling.slots - table.view.taps, in_bytes);
  const Index shared_a_line = pitch + sizeof(StagedLine);

  const Index moved_a_line = tiling.most_windows * (in_bytes + size_of(pass.out_type));
  const Index moved = tiling.slots == 2   ? tuned::bytes_with_2_slots
                      : tiling.slots == 4 ? tuned::bytes_with_4_slots
                                          : tuned::bytes_with_more_slots;
  const bool cached =
      table.view.outputs * (table.view.taps + 1) * Index{sizeof(Work)} <= tuned::cached_table_bytes;
  const Index wanted =
      std::max(divide_up(moved, moved_a_line), tuned::fewest_lines) * (cached ? 1 : 2);
  const Index columns =
      std::max(divide_up(tiling.most_windows, tuned::outputs(tiling.slots, sizeof(Work))),
               std::min<Index>(tiling.most_windows, warp / 2));
  const LineShare share = share_lines(pass, tiling, gpu, tuned::threads, columns, wanted,
                                      tuning::shared_bytes / shared_a_line, pitch);
  return launcher(few_taps_kernel_for<Work>(pass.in_type, tiling.slots),
                  folded_grid(tiling.tile_count, divide_up(share.total_lines, share.lines)),
                  tuned::threads, share.lines * shared_a_line, pass, table.view, tiling, share);
}

}  // namespace

Launch::Run plan_few_taps(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    return plan_in<Work>(job.pass, job.along.in<Work>(), job.gpu);
  });
}

}  // namespace gridlerp::cuda
