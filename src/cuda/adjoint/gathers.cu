// Splats of many channels. The points are sorted by the first cell of their windows, once for all
// the channels, and each cell then gathers its terms in registers. Their order changes no bit.
#include <climits>

#include "cuda/adjoint/tiles.cuh"

namespace gridlerp::cuda::adjoints {
namespace {

constexpr int width = tuned::gathered_channels;
constexpr int cells_a_thread = 8;

/// The points of the items from `first_item` on, by cell.
struct Lists {
  /// While they are counted, `end` is the length; while they are filled, the next entry.
  struct alignas(8) List {
    int begin;
    int end;
  };

  Index first_item;
  int items;
  List* lists;
  int* used;
  /// For each entry: the offset of its values, and in a row for each tap of each axis its weight.
  int* offsets;
  float* weights;
  int row;
};

template <class Loop>
__global__ void __launch_bounds__(tuned::threads, blocks_that_fit(tuned::threads, 4))
    list_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles, const Lists all,
                bool fills) {
  if (block_down() >= all.items) return;
  const auto item = pass.item<Loop::rank>(all.first_item + block_down());
  Point<Loop> point;
  if (!tiles.find(pass, item, tiles.corner(blockIdx.x), 0, point)) return;
  const Windows<Loop> windows(pass, item, point);
  if (!windows.reads(pass, false)) return;
  Index cell = block_down() * pass.cells;
  repeat<Loop::rank>(0, [&](int axis) { cell += windows.offset(pass, axis, 0); });
  const int entry = atomicAdd(&all.lists[cell].end, 1);
  if (!fills) return;
  all.offsets[entry] = point.offset(pass.value_strides);
  repeat<Loop::rank * Loop::taps>(0, [&](int tap) {
    all.weights[Index{tap} * all.row + entry] =
        windows.axes[tap / Loop::taps].weights[tap % Loop::taps];
  });
}

/// Gives each list its entries. Those of a warp's cells lie together and in order.
__global__ void __launch_bounds__(tuned::threads) allot_kernel(const Lists all, Index count) {
  const int lane = static_cast<int>(threadIdx.x) % warp;
  const Index first = thread_number() / warp * warp * cells_a_thread + lane;
  int begins[cells_a_thread];
  repeat<cells_a_thread>(0, [&](int at) {
    begins[at] = first + at * warp < count ? all.lists[first + at * warp].end : 0;
  });
  int total = 0;
  repeat<cells_a_thread>(0, [&](int at) {
    int end = begins[at];
    for (int step = 1; step < warp; step *= 2) {
      const int before = __shfl_up_sync(~0U, end, step);
      end += lane >= step ? before : 0;
    }
    begins[at] = total + end - begins[at];
    total += __shfl_sync(~0U, end, warp - 1);
  });
  const int start = __shfl_sync(~0U, lane == 0 && total != 0 ? atomicAdd(all.used, total) : 0, 0);
  repeat<cells_a_thread>(0, [&](int at) {
    if (first + at * warp < count)
      all.lists[first + at * warp] = {start + begins[at], start + begins[at]};
  });
}

/// Which cells and channels the threads have. Neighbours have neighbouring channels if those lie
/// side by side, and else neighbouring cells.
struct Sharing {
  bool is_interleaved;
  unsigned groups;
};

/// The sums of a few channels of one cell.
struct Gathered {
  __extension__ using Whole = __int128;

  Whole sums[width] = {};
  /// Two bits for each.
  unsigned marks = 0;

  __device__ void add(const float (&terms)[width]) {
    float probe = 0;
    repeat<width>(0, [&](int at) {
      sums[at] += whole_of(terms[at]);
      probe = kernels::fused(terms[at], 0.0F, probe);
    });
    if (probe != 0) [[unlikely]]
      repeat<width>(0, [&](int at) { marks |= marks_of(terms[at]) << (2 * at); });
  }

  __device__ void join_warp() {
    GRIDLERP_NO_UNROLL
    for (int other = warp / 2; other > 0; other /= 2) {
      marks |= __shfl_xor_sync(~0U, marks, other);
      repeat<width>(0, [&](int at) {
        const auto low = __shfl_xor_sync(~0U, static_cast<unsigned long long>(sums[at]), other);
        const int high = __shfl_xor_sync(~0U, high_of(sums[at]), other);
        sums[at] += high * (Whole{1} << 64) + low;
      });
    }
  }

  __device__ float value(int at, Scale<float> scale) const {
    const auto low = static_cast<Low>(sums[at]);
    const int own = static_cast<int>(marks >> (2 * at)) & (high_unit - 1);
    return scale.value_of(low, own != 0 ? own : high_of(sums[at] - low) * high_unit);
  }

 private:
  __device__ static int high_of(Whole sum) { return static_cast<int>(sum >> 64); }
};

template <class In>
__global__ void __launch_bounds__(tuned::threads, blocks_that_fit(tuned::threads, 3))
    gather_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Lists all,
                  const Sharing sharing, const int* exponents, Index result_size) {
  const auto down = static_cast<unsigned>(block_down());
  const unsigned number = sharing.is_interleaved ? down : down / sharing.groups;
  if (number >= static_cast<unsigned>(all.items)) return;
  const Origin<1> item = pass.item<1>(all.first_item + number);
  const Lists::List* const lists = all.lists + number * pass.cells;
  const Step& step = pass.channel_step();
  const int lane = static_cast<int>(threadIdx.x) % warp;
  const int tap_bits = pass.lean_taps / 2;
  // First each thread has its own cell, and then the whole warp each that was too crowded.
  unsigned crowded = 0;
  GRIDLERP_NO_UNROLL
  do {
    const bool is_alone = crowded == 0;
    const unsigned own = blockIdx.x * tuned::threads + threadIdx.x +
                         (is_alone ? 0 : __ffs(static_cast<int>(crowded)) - 1 - lane);
    const unsigned cell = sharing.is_interleaved ? own / sharing.groups : own;
    const unsigned first = sharing.is_interleaved ? own - cell * sharing.groups
                                                  : (down - number * sharing.groups) * width;
    const unsigned apart = sharing.is_interleaved ? sharing.groups : 1;
    const auto has = [&](int at) {
      return first + at * apart < static_cast<unsigned>(pass.channels);
    };
    const Index plane = item.result + first * step.result;
    const char* const values = pass.values + item.values + first * step.values;
    Scale<float> scales[width];
    repeat<width>(0, [&](int at) {
      scales[at] = {has(at) ? exponents[plane + at * (apart * step.result)] : 0, pass.bits};
    });
    int place[3];
    unsigned rest = cell;
    repeat<3>(0, [&](int axis) {
      const auto stride = static_cast<unsigned>(pass.lines[axis].stride);
      place[axis] = static_cast<int>(axis + 1 < pass.rank ? rest / stride : rest);
      rest -= place[axis] * stride;
    });
    Gathered gathered;
    bool is_done = cell < pass.cells;
    bool is_crowded = false;
    GRIDLERP_NO_UNROLL
    for (int taps = 0; is_done && taps >> (tap_bits * pass.rank) == 0; ++taps) {
      int source = 0;
      const float* weights[3];
      repeat<3>(0, [&](int axis) {
        if (axis >= pass.rank) return;
        const int tap = (taps >> (tap_bits * (pass.rank - 1 - axis))) & (pass.lean_taps - 1);
        const int start = place[axis] - tap;
        source += (start < 0 ? start + static_cast<int>(pass.lines[axis].length) : start) *
                  static_cast<int>(pass.lines[axis].stride);
        weights[axis] = all.weights + Index{axis * pass.lean_taps + tap} * all.row;
      });
      const Lists::List list = lists[source];
      is_crowded = is_alone && list.end - list.begin > tuned::longest_list;
      is_done = !is_crowded;
      GRIDLERP_NO_UNROLL
      for (int entry = list.begin + (is_alone ? 0 : lane); is_done && entry < list.end;
           entry += is_alone ? 1 : warp) {
        const char* const point = values + all.offsets[entry];
        float factors[3];
        repeat<3>(0,
                  [&](int axis) { factors[axis] = axis < pass.rank ? weights[axis][entry] : 1; });
        In raw[width];
        repeat<width>(0, [&](int at) {
          raw[at] = has(at) ? load<In>(point + at * (apart * step.values)) : In{};
        });
        float terms[width];
        repeat<width>(0, [&](int at) {
          terms[at] = scales[at](widen<float>(raw[at])) * factors[0] * factors[1] * factors[2];
        });
        if (factors[0] != 0 && factors[1] != 0 && factors[2] != 0) gathered.add(terms);
      }
    }
    if (!is_alone) gathered.join_warp();
    repeat<width>(0, [&](int at) {
      if (!is_done || !has(at) || !(is_alone || lane == 0)) return;
      const Index element =
          pass.start_of(plane + at * (apart * step.result)) + cell * pass.interleaved;
      store_real(pass.result_type, gathered.value(at, scales[at]),
                 pass.result + element * result_size);
    });
    crowded = is_alone ? __ballot_sync(~0U, is_crowded) : crowded & (crowded - 1);
  } while (crowded != 0);
}

}  // namespace

bool splat_by_gathers(const Job& job) {
  const AdjointPass& pass = job.pass;
  const Index list_bytes = pass.cells * Index{sizeof(Lists::List)};
  const Index entry_bytes = pass.count() * (1 + pass.rank * pass.lean_taps) * Index{sizeof(int)};
  // The lists may take as much memory as sums would.
  const Index together =
      std::min({pass.planes * pass.cells * Index{sizeof(Low)} / (list_bytes + entry_bytes),
                (INT_MAX - warp) / pass.count(), pass.items});
  const Index stride = std::abs(pass.channel_step().values);
  const Sharing sharing{
      stride == 0 ? pass.interleaved > 1 : stride < std::abs(pass.value_strides[2]),
      static_cast<unsigned>(divide_up(pass.channels, width))};
  const Index across = pass.cells * (sharing.is_interleaved ? sharing.groups : 1);
  // Far more points than cells may well be scattered, and a thread's values then lie far apart.
  if (!sharing.is_interleaved && pass.count() > tuned::most_gathered_points * pass.cells)
    return false;
  if (together == 0 || across > INT_MAX) return false;
  const std::shared_ptr<void> exponents = job.zeros(pass.planes * Index{sizeof(int)});
  survey(job, static_cast<int*>(exponents.get()));
  const Index head_bytes = together * list_bytes + Index{sizeof(Lists::List)};
  const std::shared_ptr<void> memory =
      job.backend.scratch(head_bytes + together * entry_bytes, job.stream);
  Lists all{.lists = static_cast<Lists::List*>(memory.get()),
            .row = static_cast<int>(together * pass.count())};
  all.used = &all.lists[together * pass.cells].begin;
  all.offsets = all.used + 2;
  all.weights = reinterpret_cast<float*>(all.offsets + all.row);
  const Tiles tiles(pass.points, tuned::thread_bits, tuned::thread_bits);
  for (; all.first_item < pass.items; all.first_item += together) {
    all.items = static_cast<int>(std::min(together, pass.items - all.first_item));
    check(cudaMemsetAsync(all.lists, 0, head_bytes, job.stream), "clearing memory");
    const auto list = [&](bool fills) {
      visit_lean_loop<true>(pass, [&]<class Loop>(Loop /*loop*/) {
        launch(listed_kernel<list_kernel<Loop>>(), folded_grid(tiles.count(), all.items),
               tuned::threads, 0, job.stream, pass, tiles, all, fills);
      });
    };
    list(false);
    const Index cells = all.items * pass.cells;
    launch(listed_kernel<allot_kernel>(),
           grid_for(round_up(divide_up(cells, cells_a_thread), warp)), tuned::threads, 0,
           job.stream, all, cells);
    list(true);
    visit_served_by<float>(pass.value_type, [&]<class In>(In /*in*/) {
      if constexpr (!std::is_integral_v<In>) {
        launch(listed_kernel<gather_kernel<In>>(),
               folded_grid(divide_up(across, tuned::threads),
                           Index{all.items} * (sharing.is_interleaved ? 1 : sharing.groups)),
               tuned::threads, 0, job.stream, pass, all, sharing,
               static_cast<int*>(exponents.get()), size_of(pass.result_type));
      }
    });
  }
  return true;
}

}  // namespace gridlerp::cuda::adjoints
