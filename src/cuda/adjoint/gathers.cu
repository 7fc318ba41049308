// Splats of many channels. The points are sorted by the first cell of their windows, once for all
// the channels, and each cell then gathers its terms in registers. Their order changes no bit.
#include <climits>

#include "cuda/adjoint/tiles.cuh"
#include "cuda/common/divisor.cuh"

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
  Divisor groups;
  /// Of the first two axes, in cells.
  Divisor strides[2];
  /// From one of a thread's channels to its next: in channels, in planes, and in bytes.
  int apart;
  int plane_step;
  Index value_step;
  Index result_step;
  Index result_size;
};

/// The sums of a few channels of one cell, in 96 bits.
struct Gathered {
  std::uint64_t low[width] = {};
  int high[width] = {};
  /// Two bits for each.
  unsigned marks = 0;

  __device__ void add(const float (&terms)[width]) {
    float probe = 0;
    repeat<width>(0, [&](int at) {
      const Low whole = whole_of(terms[at]);
      add_to(at, whole, static_cast<int>(whole >> 63));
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
        add_to(at, __shfl_xor_sync(~0U, low[at], other), __shfl_xor_sync(~0U, high[at], other));
      });
    }
  }

  __device__ void get(const Scale<float> (&scales)[width], float (&values)[width]) const {
    // A low word counts as signed.
    const auto high_of = [&](int at) { return high[at] + static_cast<int>(low[at] >> 63U); };
    unsigned any = marks;
    repeat<width>(0, [&](int at) {
      values[at] = scales[at].value_of(static_cast<Low>(low[at]), 0);
      any |= high_of(at);
    });
    if (any == 0) [[likely]]
      return;
    repeat<width>(0, [&](int at) {
      const int own = static_cast<int>(marks >> (2 * at)) & (high_unit - 1);
      values[at] =
          scales[at].value_of(static_cast<Low>(low[at]), own != 0 ? own : high_of(at) * high_unit);
    });
  }

 private:
  __device__ void add_to(int at, std::uint64_t lower, int upper) {
    asm("{.reg .u32 a, b, c, d; mov.b64 {a, b}, %0; mov.b64 {c, d}, %2; add.cc.u32 a, a, c;"
        "addc.cc.u32 b, b, d; addc.s32 %1, %1, %3; mov.b64 %0, {a, b};}"
        : "+l"(low[at]), "+r"(high[at])
        : "l"(lower), "r"(upper));
  }
};

template <class In>
__global__ void __launch_bounds__(tuned::threads, blocks_that_fit(tuned::threads, 3))
    gather_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Lists all,
                  const GRIDLERP_GRID_CONSTANT Sharing sharing, const int* exponents) {
  auto down = static_cast<unsigned>(block_down());
  const unsigned number = sharing.is_interleaved ? down : sharing.groups.take_from(down);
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
    unsigned own = blockIdx.x * tuned::threads + threadIdx.x +
                   (is_alone ? 0 : __ffs(static_cast<int>(crowded)) - 1 - lane);
    const unsigned cell = sharing.is_interleaved ? sharing.groups.take_from(own) : own;
    const unsigned first = sharing.is_interleaved ? own : down * width;
    const int left = static_cast<int>(pass.channels) - static_cast<int>(first);
    const auto has = [&](int at) { return at == 0 || at * sharing.apart < left; };
    const Index plane = item.result + first * step.result;
    const char* const values = pass.values + item.values + first * step.values;
    Scale<float> scales[width];
    repeat<width>(0, [&](int at) {
      scales[at] = {__ldg(exponents + plane + (has(at) ? at * sharing.plane_step : 0)), pass.bits};
    });
    int place[3];
    unsigned rest = cell;
    repeat<3>(0, [&](int axis) {
      place[axis] = static_cast<int>(
          axis < 2 && axis + 1 < pass.rank ? sharing.strides[axis % 2].take_from(rest) : rest);
    });
    Gathered gathered;
    bool is_done = cell < pass.cells;
    bool is_crowded = false;
    GRIDLERP_NO_UNROLL
    for (int taps = 0; is_done && taps >> (tap_bits * pass.rank) == 0; ++taps) {
      int source = 0;
      int rows[3] = {};
      repeat<3>(0, [&](int axis) {
        if (axis >= pass.rank) return;
        const int tap = (taps >> (tap_bits * axis)) & (pass.lean_taps - 1);
        const int start = place[axis] - tap;
        source += (start < 0 ? start + static_cast<int>(pass.lines[axis].length) : start) *
                  static_cast<int>(pass.lines[axis].stride);
        rows[axis] = (axis * pass.lean_taps + tap) * all.row;
      });
      const Lists::List list = lists[source];
      is_crowded = is_alone && list.end - list.begin > tuned::longest_list;
      is_done = !is_crowded;
      GRIDLERP_NO_UNROLL
      for (int entry = list.begin + (is_alone ? 0 : lane); is_done && entry < list.end;
           entry += is_alone ? 1 : warp) {
        const char* from = values + __ldg(all.offsets + entry);
        float factors[3];
        repeat<3>(0, [&](int axis) {
          factors[axis] = axis < pass.rank ? __ldg(all.weights + (rows[axis] + entry)) : 1;
        });
        In raw[width] = {};
        const auto load_all = [&](bool has_all) {
          repeat<width>(0, [&](int at) {
            if (has_all || has(at)) raw[at] = load<In>(from);
            from += sharing.value_step;
          });
        };
        has(width - 1) ? load_all(true) : load_all(false);
        float terms[width];
        repeat<width>(0, [&](int at) {
          terms[at] = scales[at](widen<float>(raw[at])) * factors[0] * factors[1] * factors[2];
        });
        if (factors[0] != 0 && factors[1] != 0 && factors[2] != 0) gathered.add(terms);
      }
    }
    if (!is_alone) gathered.join_warp();
    if (is_done && (is_alone || lane == 0)) {
      float sums[width];
      gathered.get(scales, sums);
      char* to =
          pass.result + (pass.start_of(plane) + cell * pass.interleaved) * sharing.result_size;
      visit_served_by<float>(pass.result_type, [&]<class Out>(Out /*out*/) {
        if constexpr (!std::is_integral_v<Out>) {
          repeat<width>(0, [&](int at) {
            if (has(at)) store(to, narrow<Out>(sums[at], {}));
            to += sharing.result_step;
          });
        }
      });
    }
    crowded = is_alone ? __ballot_sync(~0U, is_crowded) : crowded & (crowded - 1);
  } while (crowded != 0);
}

Sharing share_out(const AdjointPass& pass) {
  const Step& step = pass.channel_step();
  const bool is_interleaved = step.values == 0
                                  ? pass.interleaved > 1
                                  : std::abs(step.values) < std::abs(pass.value_strides[2]);
  const Index groups = divide_up(pass.channels, width);
  const Index apart = is_interleaved ? groups : 1;
  const Index size = size_of(pass.result_type);
  return {
      is_interleaved,
      Divisor::of(groups),
      {Divisor::of(pass.lines[0].stride), Divisor::of(std::max<Index>(pass.lines[1].stride, 1))},
      static_cast<int>(apart),
      static_cast<int>(apart * step.result),
      apart * step.values,
      apart * pass.start_of(step.result) * size,
      size};
}

}  // namespace

bool splat_by_gathers(const Job& job) {
  const AdjointPass& pass = job.pass;
  const Index list_bytes = pass.cells * Index{sizeof(Lists::List)};
  const Index entry_bytes = pass.count() * (1 + pass.rank * pass.lean_taps) * Index{sizeof(int)};
  // The lists may take as much memory as sums would.
  const Index together =
      std::min({pass.planes * pass.cells * Index{sizeof(Low)} / (list_bytes + entry_bytes),
                (INT_MAX - warp) / entry_bytes, pass.items});
  const Sharing sharing = share_out(pass);
  const Index groups = sharing.groups.value;
  const Index across = pass.cells * (sharing.is_interleaved ? groups : 1);
  const Index planes = pass.channel_step().result;
  const bool lie_evenly =
      planes % pass.interleaved == 0 || planes * pass.channels <= pass.interleaved;
  // Far more points than cells may well be scattered, and a thread's values then lie far apart.
  if (!sharing.is_interleaved && pass.count() > tuned::most_gathered_points * pass.cells)
    return false;
  if (together == 0 || across > INT_MAX - tuned::threads || pass.planes > INT_MAX / 2 ||
      !lie_evenly)
    return false;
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
                           Index{all.items} * (sharing.is_interleaved ? 1 : groups)),
               tuned::threads, 0, job.stream, pass, all, sharing,
               static_cast<int*>(exponents.get()));
      }
    });
  }
  return true;
}

}  // namespace gridlerp::cuda::adjoints
