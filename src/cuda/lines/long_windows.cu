// Windows so long that the outputs alone would not fill the card. One kernel makes the sum of every
// block of taps, all at once, and another joins those of each output in their order.
#include "axis/steps.hpp"
#include "axis/window.hpp"
#include "base/overlap.hpp"
#include "cuda/common/axis_job.hpp"
#include "cuda/common/launch.cuh"
#include "cuda/common/taps.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::long_windows;

using sums::block_taps;

/// Four weights, or the sums of four blocks.
template <class Work>
using Quad = Pack<Work, 4>;

struct Blocks {
  Index lines;
  /// In each output, a multiple of 4.
  Index count;
  /// Whether neighbouring threads take neighbouring lines, and not neighbouring blocks.
  bool across;
  /// From one quad of sums to the next of its output, and to the same of the next output.
  Index quad_step;
  Index place_step;
  /// In a row of weights. If they are fewer, the second stands for all that are left out.
  Index listed;
};

/// A flat window lists its first block, a flat one and its last few.
constexpr int flat_listed = 8;
/// A block joins sums in double if it has at least two quads of them for each thread.
constexpr int join_threads = 512;

/// Gives each lane the block that starts at its `start`, unless that is null. Half a warp loads one
/// block, so that the loads are of whole sectors.
template <class In, class Work>
__device__ __forceinline__ void load_along(const AxisPass& pass, const char* start,
                                           Work (&samples)[block_taps]) {
  constexpr int pitch = block_taps + 1;
  extern __shared__ uint4 memory[];
  const int lane = threadIdx.x % warp;
  using Staged = std::conditional_t<suffices_for<float, In>, float, Work>;
  Staged* const staged =
      reinterpret_cast<Staged*>(reinterpret_cast<Work*>(memory) + (threadIdx.x - lane) * pitch);
  Staged loaded[block_taps];
  const int half = lane / block_taps * block_taps;
  const int tap = lane % block_taps;
  // Any sample will do for a lane with no block.
  const auto own = reinterpret_cast<std::uintptr_t>(start == nullptr ? pass.in : start);
  const Index offset = tap * pass.in_stride;
  const auto start_of = [&](int other) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): only integers pass between lanes
    return reinterpret_cast<const char*>(__shfl_sync(~0U, own, other, block_taps));
  };
  const char* const first = start_of(0);
  const Index step = block_taps * pass.in_stride;
  if (__all_sync(~0U, start != nullptr && start == first + tap * step)) {
    load_each<In>(pass.byte_swapped, loaded, [&](int k) { return first + offset + k * step; });
  } else {
    load_each<In>(pass.byte_swapped, loaded, [&](int k) { return start_of(k) + offset; });
  }
#pragma unroll
  for (int k = 0; k < block_taps; ++k) staged[(half + k) * pitch + tap] = loaded[k];
  __syncwarp();
#pragma unroll
  for (int k = 0; k < block_taps; ++k) samples[k] = staged[lane * pitch + k];
}

template <class Work>
__global__ void __launch_bounds__(tuned::threads, tuned::blocks(sizeof(Work)))
    block_sums_kernel(const AxisPass pass, const TableView<Work> table,
                      const LongWindows<Work> windows, const Blocks blocks, Work* partial) {
  const Index total = blocks.lines * table.outputs * blocks.count;
  const Index thread = block_down() * tuned::threads + threadIdx.x;
  const Index number = min(thread, total - 1);
  const Index inner = blocks.across ? blocks.lines : table.outputs * blocks.count;
  const Index outer = number / inner;
  const Index line = blocks.across ? number - outer * inner : outer;
  const Index in_line = blocks.across ? outer : number - outer * inner;
  const Index output = in_line / blocks.count;
  const Index block = in_line - output * blocks.count;

  const char* const from = pass.in + pass.lines.offsets(line).in;
  const Index first = table.first[output] + block * block_taps;
  const bool is_inside = first >= 0 && first + block_taps <= table.length;
  const char* const start = from + first * pass.in_stride;
  const auto* const quads =
      reinterpret_cast<const Quad<Work>*>(windows.weights) +
      (windows.rows == nullptr ? output : windows.rows[output]) * blocks.listed * (block_taps / 4) +
      max(min(block, Index{1}), block - (blocks.count - blocks.listed));
  Work samples[block_taps];
  visit_served_by<Work>(pass.in_type, [&]<class In>(In /*in*/) {
    if (!blocks.across) {
      load_along<In>(pass, is_inside ? start : nullptr, samples);
    } else if (is_inside) {
      load_each<In>(pass.byte_swapped, samples, [&](int k) { return start + k * pass.in_stride; });
    }
  });
  Work sum = 0;
  if (is_inside) {
#pragma unroll
    for (int tap = 0; tap < block_taps; tap += 4) {
      const Quad<Work> weights = quads[tap / 4 * blocks.listed];
#pragma unroll
      for (int k = 0; k < 4; ++k) sum = add_tap(sum, weights.part[k], samples[tap + k]);
    }
  } else {
    Cursor cursor(first, table.length);
#pragma unroll 4
    for (int tap = 0; tap < block_taps; ++tap) {
      const char* const element = from + cursor.next() * pass.in_stride;
      const Work weight = quads[tap / 4 * blocks.listed].part[tap % 4];
      if (weight != 0)
        sum = add_tap(sum, weight, load_widened<Work>(pass.in_type, element, pass.byte_swapped));
    }
  }
  const Index place = blocks.across ? output * blocks.lines + line : line * table.outputs + output;
  if (thread < total)
    partial[(block / 4 * blocks.quad_step + place * blocks.place_step) * 4 + block % 4] = sum;
}

template <class Work>
__device__ __forceinline__ void write(const AxisPass& pass, const TableView<Work>& table,
                                      const Blocks& blocks, Index place,
                                      const sums::Total<Work>& total) {
  const Index outer = place / (blocks.across ? blocks.lines : table.outputs);
  const Index line = blocks.across ? place - outer * blocks.lines : outer;
  const Index output = blocks.across ? outer : place - outer * table.outputs;
  store_narrowed(pass.out_type, total.value() + table.fill_term(output, pass.fill), pass.fill,
                 pass.out + pass.lines.offsets(line).out + output * pass.out_stride);
}

template <class Work>
__global__ void __launch_bounds__(tuned::threads)
    join_kernel(const AxisPass pass, const TableView<Work> table, const Blocks blocks,
                const Quad<Work>* partial) {
  const Index places = blocks.lines * table.outputs;
  const Index place = block_down() * tuned::threads + threadIdx.x;
  if (place >= places) return;
  sums::Total<Work> total;
#pragma unroll 4
  for (int number = 0; number < static_cast<int>(blocks.count / 4); ++number) {
    const Quad<Work> quad = partial[number * blocks.quad_step + place * blocks.place_step];
#pragma unroll
    for (const Work term : quad.part) total.add(term);
  }
  write(pass, table, blocks, place, total);
}

/// The same with a warp for each output. Only one addition a term has to wait for the last in
/// either half of a `Total`, so the lanes share the rounding errors, which are added a round later.
template <class Work>
__device__ __forceinline__ void join_in_warp(const AxisPass& pass, const TableView<Work>& table,
                                             const Blocks& blocks, const Quad<Work>* partial) {
  __shared__ Quad<Work> terms[warp];
  __shared__ Quad<Work> errors[warp];
  const Index place = block_down();
  const int quads = static_cast<int>(blocks.count / 4);
  const int lane = threadIdx.x;
  const auto read = [&](int first) {
    return first + lane < quads
               ? partial[(first + lane) * blocks.quad_step + place * blocks.place_step]
               : Quad<Work>{};
  };

  Quad<Work> own_errors{};
  sums::Total<Work> total;
  const auto add_round = [&](const Quad<Work>& own) {
    terms[lane] = own;
    errors[lane] = own_errors;
    __syncwarp();
    Work before = 0;
#pragma unroll
    for (int other = 0; other < warp; ++other) {
      const Quad<Work> term = terms[other];
      const Quad<Work> error = errors[other];
      if (other == lane) before = total.high;
#pragma unroll
      for (int k = 0; k < 4; ++k) total = {total.high + term.part[k], total.low + error.part[k]};
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      sums::Total<Work> step{before, 0};
      step.add(own.part[k]);
      before = step.high;
      own_errors.part[k] = step.low;
    }
  };
  // Rounds whose loads are in flight.
  constexpr int ahead = 4;
  Quad<Work> coming[ahead];
#pragma unroll
  for (int k = 0; k < ahead; ++k) coming[k] = read(k * warp);
#pragma unroll 1
  for (int first = 0; first < quads + warp;) {
#pragma unroll
    for (Quad<Work>& own : coming) {
      if (first < quads + warp) add_round(own);
      own = read(first + ahead * warp);
      first += warp;
    }
  }
  if (lane == 0) write(pass, table, blocks, place, total);
}

template <class Work>
__global__ void __launch_bounds__(warp)
    warp_join_kernel(const AxisPass pass, const TableView<Work> table, const Blocks blocks,
                     const Quad<Work>* partial) {
  join_in_warp(pass, table, blocks, partial);
}

/// A `Total` of n terms in any order is within (n 2^-53)^2 times their sizes of the exact sum. So a
/// block joins them all at once, and only a sum that close to a rounding's edge is made in order.
__global__ void __launch_bounds__(join_threads)
    block_join_kernel(const AxisPass pass, const TableView<double> table, const Blocks blocks,
                      const Quad<double>* partial) {
  struct Share {
    double high;
    double low;
    double sizes;
  };
  __shared__ Share shares[join_threads / warp];
  const Index place = block_down();
  sums::Total<double> total;
  double sizes = 0;
#pragma unroll 4
  for (Index number = threadIdx.x; number < blocks.count / 4; number += join_threads) {
    const Quad<double> quad = partial[number * blocks.quad_step + place * blocks.place_step];
#pragma unroll
    for (const double term : quad.part) {
      total.add(term);
      sizes += fabs(term);
    }
  }
  const auto join_lanes = [&] {
#pragma unroll
    for (int step = warp / 2; step > 0; step /= 2) {
      total.low += __shfl_xor_sync(~0U, total.low, step);
      total.add(__shfl_xor_sync(~0U, total.high, step));
      sizes += __shfl_xor_sync(~0U, sizes, step);
    }
  };
  join_lanes();
  if (threadIdx.x % warp == 0) shares[threadIdx.x / warp] = {total.high, total.low, sizes};
  __syncthreads();
  if (threadIdx.x >= warp) return;
  const Share own = threadIdx.x < join_threads / warp ? shares[threadIdx.x] : Share{};
  total = {own.high, own.low};
  sizes = own.sizes;
  join_lanes();

  const double spread = static_cast<double>(blocks.count) * 0x1p-52;
  const double doubt = sizes * spread * spread;
  const double lowest = total.high + (total.low - doubt);
  const double highest = total.high + (total.low + doubt);
  const bool is_rounded = pass.out_type == DType::float32 && table.fill_weights == nullptr;
  const bool is_settled =
      sizes < 1e300 && (is_rounded ? __float_as_uint(static_cast<float>(lowest)) ==
                                         __float_as_uint(static_cast<float>(highest))
                                   : lowest == highest);
  if (!__all_sync(~0U, is_settled)) return join_in_warp(pass, table, blocks, partial);
  if (threadIdx.x == 0) write(pass, table, blocks, place, total);
}

/// The first sample and the row of weights of each flat window, as `resize_table` and `balanced`
/// would make them.
template <class Work>
__global__ void __launch_bounds__(warp) flat_rows_kernel(const Steps steps, Index taps, bool wraps,
                                                         Index blocks, Index* firsts, Work* rows) {
  const Index output = block_down() * warp + threadIdx.x;
  if (output >= steps.outputs) return;
  const Position centre = steps.centre_of(output);
  Index first = centre.index + steps.spread_of(centre, 1).begin;
  if (!wraps) first = min(first, steps.length - taps);
  firsts[output] = first;
  const double flat = static_cast<double>(steps.unit) / static_cast<double>(steps.step);
  const auto weight_of = [&](Index tap) {
    const double covered = steps.measure(centre, first + tap - centre.index);
    return covered == static_cast<double>(steps.unit) ? flat
                                                      : covered / static_cast<double>(steps.step);
  };
  // Balancing ends long before it has passed the last two blocks that hold any taps.
  constexpr int tail = 2 * block_taps;
  const Index tail_block = divide_up(taps, block_taps) - 2;
  double head[block_taps];
  double flats[block_taps];
  double last[tail];
#pragma unroll 1
  for (int tap = 0; tap < block_taps; ++tap) {
    head[tap] = weight_of(tap);
    flats[tap] = flat;
    last[tap] = weight_of(tail_block * block_taps + tap);
    last[block_taps + tap] = weight_of((tail_block + 1) * block_taps + tap);
  }
  const auto balance_in = [&]<class Real>(Real* ends) {
    const auto block_sum = [](const double* weights) {
      Real sum = 0;
      for (int tap = 0; tap < block_taps; ++tap) sum += static_cast<Real>(weights[tap]);
      return sum;
    };
    sums::Total<Real> before;
    before.add(block_sum(head));
    const Real each = block_sum(flats);
    const auto count = static_cast<Real>(tail_block - 1);
    // No term has a bit below 2^-53 / step, so the low half of a total in double loses nothing.
    if (sizeof(Real) == 8 && count * static_cast<double>(steps.step) < 0x1p52) {
      before.add(count * each);
      before.add(kernels::fused(count, each, -(count * each)));
    } else {
      for (Index block = 1; block < tail_block; ++block) before.add(each);
    }
    Real no_fill = 0;
    const int used = static_cast<int>(taps - tail_block * block_taps);
    balance<Real>({ends, static_cast<std::size_t>(used)}, true, no_fill, before);
  };
  balance_in(last);
  Work ends[tail];
  for (int tap = 0; tap < tail; ++tap) ends[tap] = static_cast<Work>(last[tap]);
  if constexpr (sizeof(Work) == 4) balance_in(ends);

  auto* const row = reinterpret_cast<Quad<Work>*>(rows) + output * flat_listed * (block_taps / 4);
#pragma unroll 1
  for (int at = 0; at < flat_listed * (block_taps / 4); ++at) {
    const int listed = at % flat_listed;
    const int tap = at / flat_listed * 4;
    const Index in_tail = blocks - flat_listed + listed - tail_block;
    Quad<Work> quad;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      quad.part[k] = listed == 0   ? static_cast<Work>(head[tap + k])
                     : in_tail < 0 ? static_cast<Work>(flat)
                     : in_tail < 2 ? ends[in_tail * block_taps + tap + k]
                                   : 0;
    }
    row[at] = quad;
  }
}

/// `describe(table, windows, stream)` may fill in the first samples and the weights on each call.
/// They last as long as what it returns.
template <class Work, class Describe>
Launch::Run plan_in(const LineJob& job, const TableView<Work>& view,
                    const LongWindows<Work>& planned, Index listed_blocks, Describe describe) {
  const AxisPass& pass = job.pass;
  const Index count = planned.blocks;
  const Index places = pass.lines.elements() * view.outputs;
  const bool across = pass.runs_across_lines();
  const bool by_warps = places <= tuned::most_warps && count >= tuned::fewest_blocks_a_warp;
  const bool by_output = by_warps && !across;
  const Blocks blocks{pass.lines.elements(),     count,        across, by_output ? 1 : places,
                      by_output ? count / 4 : 1, listed_blocks};
  auto join = by_warps ? listed<warp_join_kernel<Work>>() : listed<join_kernel<Work>>();
  int threads = by_warps ? warp : tuned::threads;
  if constexpr (sizeof(Work) == 8) {
    if (by_warps && count >= 2 * 4 * join_threads) {
      join = listed<block_join_kernel>();
      threads = join_threads;
    }
  }
  return [=, device = Device::cuda(job.along.device)](const char* in, char* out, Stream stream) {
    AxisPass moved = pass;
    moved.in = in;
    moved.out = out;
    TableView<Work> table = view;
    LongWindows<Work> windows = planned;
    [[maybe_unused]] const auto held = describe(table, windows, stream);

    const View partial = scratch(dtype_of<Work>(), {places * blocks.count}, device, stream);
    launch(listed<block_sums_kernel<Work>>(),
           folded_grid(1, divide_up(places * blocks.count, tuned::threads)), tuned::threads,
           blocks.across ? 0 : tuned::threads * (block_taps + 1) * sizeof(Work), stream, moved,
           table, windows, blocks, static_cast<Work*>(partial.data));
    launch(join, folded_grid(1, by_warps ? places : divide_up(places, tuned::threads)), threads, 0,
           stream, moved, table, blocks, static_cast<const Quad<Work>*>(partial.data));
  };
}

template <class Work>
Launch::Run plan_flat_in(const LineJob& job) {
  const AxisTable& table = job.along.weights->table;
  const Formula formula = *table.formula;
  const Index outputs = formula.steps.outputs;
  const Index blocks = round_up(divide_up(table.taps, block_taps), 4);
  const auto describe = [formula, outputs, blocks, device = Device::cuda(job.along.device)](
                            TableView<Work>& view, LongWindows<Work>& windows, Stream stream) {
    const Index weights = outputs * flat_listed * block_taps;
    View memory =
        scratch(DType::uint8, {weights * Index{sizeof(Work)} + outputs * 8}, device, stream);
    auto* const rows = static_cast<Work*>(memory.data);
    auto* const firsts = reinterpret_cast<Index*>(rows + weights);
    launch(listed<flat_rows_kernel<Work>>(), folded_grid(1, divide_up(outputs, warp)), warp, 0,
           stream, formula.steps, view.taps, formula.wraps, blocks, firsts, rows);
    view.first = firsts;
    windows.weights = rows;
    return memory;
  };
  return plan_in<Work>(job, {table.length, outputs, table.taps, true}, {blocks}, flat_listed,
                       describe);
}

}  // namespace

Launch::Run plan_long_windows(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    const DeviceTable<Work>& table = job.along.in<Work>();
    if (table.long_windows.blocks == 0) return Launch::Run();
    return plan_in<Work>(job, table.view, table.long_windows, table.long_windows.blocks,
                         [](auto&... /*unchanged*/) { return 0; });
  });
}

Launch::Run plan_flat_windows(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) { return plan_flat_in<Work>(job); });
}

}  // namespace gridlerp::cuda
