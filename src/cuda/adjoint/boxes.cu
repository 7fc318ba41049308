// Splats of few channels. A block adds a tile's terms to a box in shared memory, and then the box
// to the sums. Tiles that fit no box are left to a second kernel, which adds each term by itself.
#include <climits>

#include "adjoint/splat.hpp"
#include "cuda/adjoint/tiles.cuh"

namespace gridlerp::cuda::adjoints {
namespace {

/// The tiles that are left, each with its item and its group of channels.
struct LeftTiles {
  struct Entry {
    unsigned tile;
    unsigned down;
    /// Whether only its values that are not finite, or that have large weights, are left.
    bool was_added;
  };

  unsigned* count;
  Entry* entries;

  __device__ void add(bool was_added) const {
    if (threadIdx.x == 0)
      entries[atomicAdd(count, 1U)] = {blockIdx.x, static_cast<unsigned>(block_down()), was_added};
  }
};

/// How the channels are shared out.
struct Groups {
  unsigned count;
  int size;

  __device__ Range channels(const AdjointPass& pass, unsigned group) const {
    return {Index{group} * size, min(Index{group + 1} * size, pass.channels)};
  }
};

/// The cells from a corner on, in C order. It may run past the end of a periodic axis.
template <int Rank>
struct Box {
  int corner[Rank];
  int sides[Rank];
  /// 2^32 over each side, rounded up.
  unsigned inverses[Rank];

  __device__ int cell_of(const AdjointPass& pass, int word) const {
    int cell = 0;
    repeat<Rank>(0, [&](int back) {
      const int axis = Rank - 1 - back;
      const int outer = axis == 0 ? 0 : static_cast<int>(__umulhi(word, inverses[axis]));
      const int own = corner[axis] + word - outer * sides[axis];
      const auto length = static_cast<int>(pass.lines[axis].length);
      cell += (own < length ? own : own - length) * static_cast<int>(pass.lines[axis].stride);
      word = outer;
    });
    return cell;
  }
};

__device__ int least_in_warp(int own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(~0U, own);
#else
  for (int other = warp / 2; other > 0; other /= 2)
    own = min(own, __shfl_xor_sync(~0U, own, other));
  return own;
#endif
}

/// Atomic additions that are all on their way before any is looked at.
template <int Count>
struct Additions {
  int cells[Count];
  Low terms[Count];
  Low olds[Count];

  __device__ void start(Low* low, int at, int cell, Low term) {
    cells[at] = cell;
    terms[at] = term;
    olds[at] = term == 0 ? 0 : fetch_add(low + cell, term);
  }

  __device__ void finish(const Cells<float>& sums) const {
    bool any = false;
    repeat<Count>(0, [&](int at) { any |= overflows(olds[at], terms[at]); });
    if (any) [[unlikely]]
      repeat<Count>(0, [&](int at) { sums.carry(cells[at], olds[at], terms[at]); });
  }
};

template <class Loop>
__global__ void __launch_bounds__(tuned::threads,
                                  blocks_that_fit(tuned::threads,
                                                  tuned::blocks(Loop::rank, Loop::taps)))
    box_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles,
               const Groups groups, const Sums<float> sums, const LeftTiles left) {
  constexpr int rank = Loop::rank;
  constexpr int points = 1 << tuned::box_point_bits(rank, Loop::taps);
  // Shared memory adds only 32 bits at once, so a low word is two halves.
  __shared__ unsigned lower[tuned::box_cells];
  __shared__ int upper[tuned::box_cells];
  __shared__ int bounds[2 * rank][tuned::threads / warp];
  __shared__ Box<rank> box;
  __shared__ int box_words;

  const auto down = static_cast<unsigned>(block_down());
  const unsigned number = groups.count == 1 ? down : down / groups.count;
  if (number >= pass.items) return;
  const auto item = pass.item<rank>(number);
  const Range channels = groups.channels(pass, down - number * groups.count);
  const Step& step = pass.channel_step();
  const char* values = pass.values + item.values + channels.begin * step.values;
  const std::array<int, 3> corner = tiles.corner(blockIdx.x);
  Point<Loop> own[points];
  bool reads[points];
  int offsets[points];
  float next[points];
  repeat<points>(0, [&](int at) {
    reads[at] = tiles.find(pass, item, corner, at, own[at]);
    offsets[at] = own[at].offset(pass.value_strides);
  });
  const auto load_next = [&] {
    const auto load_as = [&]<class In>(In /*in*/) {
      In raw[points];
      repeat<points>(0,
                     [&](int at) { raw[at] = reads[at] ? load<In>(values + offsets[at]) : In{}; });
      repeat<points>(0, [&](int at) { next[at] = widen<float>(raw[at]); });
    };
    pass.value_type == DType::float32 ? load_as(0.0F)
                                      : visit_served_by<float>(pass.value_type, load_as);
    values += step.values;
  };
  load_next();

  Windows<Loop> windows[points];
  int least[2 * rank];
  repeat<2 * rank>(0, [&](int end) { least[end] = INT_MAX; });
  repeat<points>(0, [&](int at) {
    if (reads[at]) windows[at] = Windows<Loop>(pass, item, own[at]);
    reads[at] = windows[at].reads(pass, false);
    repeat<rank>(0, [&](int axis) {
      const auto first = static_cast<int>(windows[at].axes[axis].first);
      least[axis] = reads[at] ? min(least[axis], first) : least[axis];
      least[rank + axis] = reads[at] ? min(least[rank + axis], -first) : least[rank + axis];
    });
  });
  repeat<2 * rank>(0, [&](int end) {
    const int all = least_in_warp(least[end]);
    if (threadIdx.x % warp == 0) bounds[end][threadIdx.x / warp] = all;
  });
  __syncthreads();
  if (threadIdx.x < warp) {
    repeat<2 * rank>(0, [&](int end) {
      least[end] = least_in_warp(bounds[end][threadIdx.x % (tuned::threads / warp)]);
    });
    if (threadIdx.x == 0) {
      Index words = least[0] == INT_MAX ? 0 : 1;
      for (int axis = 0; axis < rank && words != 0; ++axis) {
        box.corner[axis] = least[axis];
        box.sides[axis] = Loop::taps - least[rank + axis] - least[axis];
        box.inverses[axis] = ~0U / box.sides[axis] + 1;
        words = min(words * box.sides[axis], Index{INT_MAX});
      }
      box_words = static_cast<int>(words);
    }
  }
  __syncthreads();
  const int words = box_words;
  if (words == 0) return;
  if (words > tuned::box_cells) return left.add(false);
  for (int word = threadIdx.x; word < words; word += tuned::threads) upper[word] = lower[word] = 0;
  int strides[rank];
  int stride = 1;
  int firsts[points] = {};
  repeat<rank>(0, [&](int back) {
    const int axis = rank - 1 - back;
    strides[axis] = stride;
    stride *= box.sides[axis];
    repeat<points>(0, [&](int at) {
      const auto first = static_cast<int>(windows[at].axes[axis].first);
      firsts[at] += (first - box.corner[axis]) * strides[axis];
    });
  });

  bool has_others = false;
  GRIDLERP_NO_UNROLL
  for (Index channel = channels.begin; channel < channels.end; ++channel) {
    const Index plane = item.result + channel * step.result;
    const Cells<float> cells = sums.cells(pass, plane);
    const Scale<float> scale = sums.scale(pass, plane);
    float scaled[points];
    repeat<points>(0, [&](int at) { scaled[at] = reads[at] ? scale(next[at]) : 0; });
    if (channel + 1 < channels.end) load_next();
    __syncthreads();
    const auto offset = [&](int axis, int tap) { return tap * strides[axis]; };
    // A bit for each term that carries out of the box, and for each that is negative.
    using Bits = std::conditional_t<(Loop::terms > 32), unsigned long long, unsigned>;
    Bits carries = 0;
    Bits falls = 0;
    const auto add = [&](int term_number, int word, float term) {
      const Low whole = whole_of(term);
      const auto part = static_cast<unsigned>(whole);
      const int rest =
          static_cast<int>(whole >> 32) + (atomicAdd(lower + word, part) + part < part ? 1 : 0);
      carries |= overflows(atomicAdd(upper + word, rest), rest) ? Bits{1} << term_number : 0;
      falls |= rest < 0 ? Bits{1} << term_number : 0;
    };
    repeat<points>(0, [&](int at) {
      if (!gridlerp::sums::is_finite(scaled[at]) || windows[at].are_large(pass)) {
        has_others = true;
      } else if (scaled[at] != 0) {
        carries = falls = 0;
        spread<false>(pass, windows[at], scaled[at], offset, add, firsts[at]);
        GRIDLERP_NO_UNROLL
        for (int term = 0; carries != 0; ++term, carries >>= 1, falls >>= 1) {
          int word = firsts[at];
          repeat<rank>(0, [&](int back) {
            word += offset(rank - 1 - back, (term >> (back * Loop::taps / 2)) % Loop::taps);
          });
          if ((carries & 1) != 0)
            cells.add_high(box.cell_of(pass, word), (falls & 1) != 0 ? -1 : 1);
        }
      }
    });
    __syncthreads();
    constexpr int together = 4;

    GRIDLERP_NO_UNROLL
    for (int first = threadIdx.x; first < words; first += together * tuned::threads) {
      Additions<together> additions;
      repeat<together>(0, [&](int at) {
        const int word = first + at * tuned::threads;
        const Low sum = word < words ? Low{upper[word]} * (Low{1} << 32) + lower[word] : 0;
        int cell = 0;
        if (sum != 0) {
          upper[word] = lower[word] = 0;
          cell = box.cell_of(pass, word);
        }
        additions.start(cells.low, at, cell, sum);
      });
      additions.finish(cells);
    }
  }
  if (__syncthreads_or(has_others) != 0) left.add(true);
}

/// A warp's terms on their way to the sums. They change lanes, so that neighbouring cells share a
/// request, and so that few points still keep all the lanes busy.
template <int Together>
struct TermQueue {
  struct alignas(8) Term {
    int cell;
    float value;
  };

  /// The gap spreads the points over the banks.
  Term terms[warp][Together + 1];

  __device__ __forceinline__ void drain(int points, const Cells<float>& cells) const {
    __syncwarp();
    Additions<Together> additions;
    repeat<Together>(0, [&](int at) {
      const unsigned number = at * warp + threadIdx.x % warp;
      const Term term =
          number / Together < points ? terms[number / Together][number % Together] : Term{};
      additions.start(cells.low, at, term.cell, whole_of(term.value));
    });
    additions.finish(cells);
    __syncwarp();
  }
};

/// The windows are passed by value, so that the caller's can stay in registers.
template <class Loop>
__device__ __noinline__ void add_large_terms(const AdjointPass& pass, Windows<Loop> windows,
                                             float scaled, Cells<float> cells) {
  GRIDLERP_NO_UNROLL
  for (int number = 0; number < Loop::terms; ++number) {
    float term = scaled;
    int cell = 0;
    repeat<Loop::rank>(0, [&](int axis) {
      const int tap = (number >> (axis * Loop::taps / 2)) % Loop::taps;
      const float weight = windows.axes[axis].weights[tap];
      term = weight == 0 || term == 0 ? 0 : term * weight;
      cell += windows.offset(pass, axis, tap);
    });
    cells.add(cell, term);
  }
}

/// Takes the points that start in one `slab` along the first axis.
template <class Loop>
__global__ void __launch_bounds__(tuned::threads,
                                  blocks_that_fit(tuned::threads,
                                                  tuned::blocks(Loop::rank, Loop::taps)))
    scatter_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles,
                   const Groups groups, const Sums<float> sums, const LeftTiles left,
                   const Range slab) {
  constexpr int points = 1 << tuned::box_point_bits(Loop::rank, Loop::taps);
  constexpr int together = Loop::terms < 8 ? Loop::terms : 8;
  __shared__ TermQueue<together> queues[tuned::threads / warp];
  TermQueue<together>& queue = queues[threadIdx.x / warp];
  const Step& step = pass.channel_step();
  const Index count = Index{*left.count} * points;
  GRIDLERP_NO_UNROLL
  for (Index job = blockIdx.x; job < count; job += gridDim.x) {
    const LeftTiles::Entry entry = left.entries[job / points];
    const unsigned number = groups.count == 1 ? entry.down : entry.down / groups.count;
    const auto item = pass.item<Loop::rank>(number);
    const Range channels = groups.channels(pass, entry.down - number * groups.count);
    Point<Loop> point;
    const bool exists =
        tiles.find(pass, item, tiles.corner(entry.tile), static_cast<int>(job % points), point);
    const char* values =
        pass.values + item.values + point.offset(pass.value_strides) + channels.begin * step.values;
    float next = exists ? load_widened<float>(pass.value_type, values, false) : 0;
    Windows<Loop> windows;
    if (exists) windows = Windows<Loop>(pass, item, point);
    const Index first = windows.axes[0].first;
    const bool adds = first >= slab.begin && first < slab.end && windows.reads(pass, false);
    const unsigned lanes = __ballot_sync(~0U, adds);
    auto* const own = queue.terms[__popc(lanes & ((1U << threadIdx.x % warp) - 1))];
    Index plane = item.result + channels.begin * step.result;
    GRIDLERP_NO_UNROLL
    for (int more = lanes == 0 ? -1 : static_cast<int>(channels.end - channels.begin) - 1;
         more >= 0; --more, plane += step.result) {
      float scaled = sums.scale(pass, plane)(next);
      values += step.values;
      if (adds && more > 0) next = load_widened<float>(pass.value_type, values, false);
      const Cells<float> cells = sums.cells(pass, plane);
      const auto offset = [&](int axis, int tap) { return windows.offset(pass, axis, tap); };
      if (adds && !gridlerp::sums::is_finite(scaled)) [[unlikely]] {
        const auto mark = [&](int /*number*/, int cell, float term) {
          cells.add_high(cell, 0, marks_of(term));
        };
        spread<true>(pass, windows, scaled, offset, mark);
        scaled = 0;
      }
      if constexpr (!Loop::is_plain) {
        if (adds && windows.are_large(pass)) [[unlikely]]
          add_large_terms(pass, windows, std::exchange(scaled, 0), cells);
      }
      const auto add = [&](int at, int cell, float term) {
        if (adds) own[at % together] = {cell, term};
        if ((at + 1) % together == 0) queue.drain(__popc(lanes), cells);
      };
      if (!entry.was_added) spread<false>(pass, windows, scaled, offset, add);
    }
  }
}

}  // namespace

void splat_in_boxes(const Job& job, const Sums<float>& sums) {
  const AdjointPass& pass = job.pass;
  const Tiles tiles(pass.points,
                    tuned::thread_bits + tuned::box_point_bits(pass.rank, pass.lean_taps),
                    pass.points[0] == 1 ? 5 : 3);
  const Index tile_count = tiles.count() * pass.items;
  const Index size = std::clamp<Index>(
      tile_count * pass.channels / (tuning::fewest_blocks * job.gpu.multiprocessors), 1,
      std::min(tuned::box_channels, pass.channels));
  const Groups groups{static_cast<unsigned>(divide_up(pass.channels, size)),
                      static_cast<int>(size)};
  const Index blocks = tile_count * groups.count;
  const std::shared_ptr<void> list = job.zeros((1 + blocks) * Index{sizeof(LeftTiles::Entry)});
  const LeftTiles left{static_cast<unsigned*>(list.get()),
                       static_cast<LeftTiles::Entry*>(list.get()) + 1};
  const Index slabs = std::min(divide_up(pass.cells * size * Index{sizeof(Low)}, tuned::slab_bytes),
                               tuned::most_slabs);
  visit_lean_loop<true>(pass, [&]<class Loop>(Loop /*loop*/) {
    launch(listed_kernel<box_kernel<Loop>>(), folded_grid(tiles.count(), pass.items * groups.count),
           tuned::threads, 0, job.stream, pass, tiles, groups, sums, left);
    const Index resident =
        Index{tuned::blocks(pass.rank, pass.lean_taps)} * job.gpu.multiprocessors;
    const Index slab = divide_up(pass.lines[0].length, slabs);
    for (Index begin = 0; begin < pass.lines[0].length; begin += slab) {
      launch(listed_kernel<scatter_kernel<Loop>>(), std::min(blocks, resident), tuned::threads, 0,
             job.stream, pass, tiles, groups, sums, left, Range{begin, begin + slab});
    }
  });
}

}  // namespace gridlerp::cuda::adjoints
